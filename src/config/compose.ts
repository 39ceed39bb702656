import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Composition, Plugin } from "../pipeline/plugin.ts";
import { schemaDefaults, suggest } from "../schema.ts";
import type { PresetRegistry } from "./preset.ts";

export interface ComposeOptions {
	readonly presets: PresetRegistry;
	/** The preset that the settings or a flag name. */
	readonly preset: string | undefined;
	readonly agentDir: string;
	readonly ctx: ExtensionContext;
}

/** Resolves the chosen preset to one ordered list of plugins. */
export async function compose({ presets, preset = "default" }: ComposeOptions): Promise<Composition> {
	const load = presets[preset];
	if (!load) throw new Error(`There is no preset "${preset}". ${suggest(preset, Object.keys(presets))}`);
	const { plugins = {}, onFailure = "cancel" } = (await load()).default;
	const instances = Object.entries(plugins as Record<string, Plugin<unknown>>).map(([name, plugin]) => ({
		name,
		plugin,
		options: schemaDefaults(plugin.options),
	}));
	return { preset, onFailure, plugins: instances };
}
