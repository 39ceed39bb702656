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
	/** The project's settings file, if it is not trusted. */
	readonly ignoredSettings?: IgnoredConfig;
}

export interface Composed extends Resolved {
	/** Set if the project has a config or settings that are not trusted. The caller tells the user. */
	readonly ignored?: IgnoredConfig;
}

/** Resolves the chosen preset and the user's configs to one ordered list of plugins. Every file is read afresh. */
export async function compose(options: ComposeOptions): Promise<Composed> {
	const { agentDir, cwd, vetoedByPi = false, layers, ignoredSettings, ...choice } = options;
	const personal = configsIn(agentDir);
	const project = projectConfigs(cwd);
	const hasProjectConfig = project.files.length > 0 && project.directory !== personal.directory;
	const ignored = hasProjectConfig ? await distrust(agentDir, project, vetoedByPi) : undefined;

	const places = hasProjectConfig && !ignored ? [personal, project] : [personal];
	const resolved = await resolveConfigs({ ...choice, places, configs: layers });
	const unread = [ignored, ignoredSettings].filter((one) => one !== undefined);
	const notices = unread.map(({ notice }) => notice);
	const first = unread.find(({ reason }) => reason !== "declined") ?? unread[0];
	if (!first) return resolved;
	return { ...resolved, ignored: { ...first, notice: notices.join("\n") }, skipped: [...resolved.skipped, ...notices] };
}
