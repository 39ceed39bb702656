import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { PresetRegistry } from "./preset.ts";
import { type Resolved, resolveConfigs } from "./resolve.ts";

export interface ComposeOptions {
	readonly presets: PresetRegistry;
	/** The preset that the settings or a flag name. */
	readonly preset: string | undefined;
	readonly agentDir: string;
	readonly ctx?: ExtensionContext;
}

/** Resolves the chosen preset to one ordered list of plugins. */
export function compose({ presets, preset }: ComposeOptions): Promise<Resolved> {
	return resolveConfigs({ presets, preset, configs: [] });
}
