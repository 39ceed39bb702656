/** From the files on disk to a composition: the preset, the agent directory's config, then the project's. */
import { dirname } from "node:path";
import type { PresetRegistry } from "../pipeline/preset.ts";
import { messageOf } from "../text/format.ts";
import { configsIn, projectConfigs } from "./discovery.ts";
import type { Layer } from "./layers.ts";
import { lazyLoader, type Resolved, resolveConfigs } from "./resolve.ts";
import { distrust, type IgnoredConfig } from "./trust.ts";

export interface ComposeOptions {
	readonly presets: PresetRegistry;
	/** The preset that the settings or a flag name. */
	readonly preset: string | undefined;
	/** The file that names `preset`, if one does. */
	readonly presetFile?: string;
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
export async function compose({
	presets,
	preset,
	presetFile,
	agentDir,
	cwd,
	vetoedByPi = false,
	layers = [],
}: ComposeOptions): Promise<Composed> {
	const personal = configsIn(agentDir);
	const project = projectConfigs(cwd);
	const hasProjectConfig = project.files.length > 0 && project.directory !== personal.directory;
	const ignored = hasProjectConfig ? await distrust(agentDir, project, vetoedByPi) : undefined;

	const loader = lazyLoader();
	const configs: Layer[] = [];
	const problems: string[] = [];
	for (const { files } of hasProjectConfig && !ignored ? [personal, project] : [personal]) {
		const [source] = files;
		if (!source) continue;
		if (files.length > 1) problems.push(`${files.join(" and ")}: a directory can have one config. Merge them.`);
		try {
			configs.push({ source, directory: dirname(source), preset: await (await loader()).readPreset(source) });
		} catch (error) {
			problems.push(messageOf(error));
		}
	}

	configs.push(...layers);
	const resolved = await resolveConfigs({ presets, preset, presetFile, configs, loader, problems });
	return ignored ? { ...resolved, ignored, skipped: [...resolved.skipped, ignored.notice] } : resolved;
}
