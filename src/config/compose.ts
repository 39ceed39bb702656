/** From the files on disk to a composition: the preset, the agent directory's config, then the project's. */
import { configsIn, projectConfigs } from "./discovery.ts";
import type { Layer } from "./layers.ts";
import { type Resolved, type ResolveOptions, resolveConfigs } from "./resolve.ts";
import { distrust, type IgnoredConfig } from "./trust.ts";

export interface ComposeOptions extends Pick<ResolveOptions, "presets" | "preset" | "presetFile"> {
	readonly agentDir: string;
	/** Where to look for the project's config. */
	readonly cwd: string;
	/** Set inside a Pi that does not trust the project. */
	readonly vetoedByPi?: boolean;
	/** Applied after the files. */
	readonly layers?: readonly Layer[];
}

export interface Composed extends Resolved {
	/** Set if the project has a config that is not trusted. The caller tells the user. */
	readonly ignored?: IgnoredConfig;
}

/** Resolves the chosen preset and the user's configs to one ordered list of plugins. Every file is read afresh. */
export async function compose(options: ComposeOptions): Promise<Composed> {
	const { agentDir, cwd, vetoedByPi = false, layers, ...choice } = options;
	const personal = configsIn(agentDir);
	const project = projectConfigs(cwd);
	const hasProjectConfig = project.files.length > 0 && project.directory !== personal.directory;
	const ignored = hasProjectConfig ? await distrust(agentDir, project, vetoedByPi) : undefined;

	const places = hasProjectConfig && !ignored ? [personal, project] : [personal];
	const resolved = await resolveConfigs({ ...choice, places, configs: layers });
	return ignored ? { ...resolved, ignored, skipped: [...resolved.skipped, ignored.notice] } : resolved;
}
