/** Resolves a preset and the configs on top of it to one ordered list of plugins. */

import type { Composition } from "../pipeline/plugin.ts";
import type { PresetRegistry } from "../pipeline/preset.ts";
import { messageOf } from "../text/format.ts";
import type { ConfigPlace } from "./discovery.ts";
import { builtInLayers, chainOf, isBase, type Layer, layerIn, type Resolution } from "./layers.ts";
import { type ListedPlugin, PluginList } from "./plugin-list.ts";

/** A composition, and where its parts came from. */
export interface Resolved extends Composition {
	readonly plugins: readonly ListedPlugin[];
	/** The config whose `extends` chose the preset, if one did. */
	readonly presetSource?: string;
	/** The built-in presets and files that were applied, in order. */
	readonly layers: readonly string[];
	/** What in the configs had no effect, one sentence each. */
	readonly skipped: readonly string[];
}

export interface ResolveOptions {
	readonly presets: PresetRegistry;
	/** The preset that the settings or a flag name. It takes the place of the one that a config extends. */
	readonly preset?: string;
	/** The file that names `preset`, if one does. */
	readonly presetFile?: string;
	/** The config files to read. Later ones win. */
	readonly places?: readonly ConfigPlace[];
	/** Applied after the files. */
	readonly configs?: readonly Layer[];
}

/** Reads every file afresh. Throws one error that lists every problem. */
export async function resolveConfigs(options: ResolveOptions): Promise<Resolved> {
	const { presets, preset: chosen, presetFile, places = [], configs = [] } = options;
	const resolution: Resolution = { presets, problems: [], files: new Map() };
	const report = (problem: unknown): undefined => void resolution.problems.push(messageOf(problem));
	const own: Layer[] = [];
	for (const { files } of places) {
		if (files.length > 1) report(`${files.join(" and ")}: a directory can have one config. Merge them.`);
		const config = files[0] && (await layerIn(files[0], resolution).catch(report));
		if (config) own.push(...(await chainOf(config, resolution)));
	}
	for (const config of configs) own.push(...(await chainOf(config, resolution)));
	const base = own.findLast(({ preset }) => isBase(preset.extends, presets));
	const name = chosen ?? base?.preset.extends ?? "default";
	// A file that both configs extend applies once, or it would undo the first config's changes.
	const once = own.filter(({ preset }, index) => own.findIndex((other) => other.preset === preset) === index);
	const builtIn = name === false ? [] : await builtInLayers(presets, name, presetFile);
	const layers = [...builtIn, ...once];

	const list = new PluginList(resolution);
	for (const layer of layers) await list.apply(layer);
	const plugins = list.finish();
	const problems = [...new Set(resolution.problems)];
	if (problems.length > 0) throw new Error(["The configuration is not valid:", ...problems].join("\n- "));

	const overruled = base && base.preset.extends !== name;
	const note = `${base?.source}: extends ${JSON.stringify(base?.preset.extends)} has no effect while the preset "${name}" is chosen.`;
	return {
		preset: name || "custom",
		presetSource: chosen === undefined ? base?.source : undefined,
		onFailure: layers.findLast(({ preset }) => preset.onFailure)?.preset.onFailure ?? "cancel",
		plugins,
		layers: layers.map(({ source }) => source),
		skipped: [...(overruled ? [note] : []), ...list.skipped],
	};
}
