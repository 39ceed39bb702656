/** Resolves a preset and the configs on top of it to one ordered list of plugins. */

import type { Composition } from "../pipeline/plugin.ts";
import type { PresetRegistry } from "../pipeline/preset.ts";
import { builtInLayers, type Chain, chainOf, type Layer, type Resolution } from "./layers.ts";
import type { Loader } from "./loader.ts";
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
	/** Later ones win. */
	readonly configs: readonly Layer[];
	readonly loader?: () => Promise<Loader>;
	/** What was found wrong while the configs were read, to be reported with the rest. */
	readonly problems?: readonly string[];
}

/** Loads cosmiconfig and jiti at the first call. Each loader reads every file afresh. */
export function lazyLoader(): () => Promise<Loader> {
	let loader: Promise<Loader> | undefined;
	return () => {
		loader ??= import("./loader.ts").then(({ createLoader }) => createLoader());
		return loader;
	};
}

/** Throws one error that lists every problem. */
export async function resolveConfigs(options: ResolveOptions): Promise<Resolved> {
	const { presets, preset: chosen, presetFile, configs, loader = lazyLoader() } = options;
	const resolution: Resolution = { presets, loader, problems: [...(options.problems ?? [])] };
	const chains: Chain[] = [];
	for (const config of configs) chains.push(await chainOf(config, resolution));
	const extended = chains.findLast(({ base }) => base)?.base;
	const name = chosen ?? extended?.name ?? "default";
	const own = chains.flatMap(({ layers }) => layers);
	// A file that both configs extend applies once, or it would undo the first config's changes.
	const once = own.filter(({ preset }, index) => own.findIndex((other) => other.preset === preset) === index);
	const builtIn = name === false ? [] : await builtInLayers(presets, name, presetFile);
	const layers = [...builtIn, ...once];

	const list = new PluginList(resolution);
	for (const layer of layers) await list.apply(layer);
	const plugins = list.finish();
	const problems = [...new Set(resolution.problems)];
	if (problems.length > 0) throw new Error(["The configuration is not valid:", ...problems].join("\n- "));

	const overruled = extended && extended.name !== name;
	const note = `${extended?.source}: extends ${JSON.stringify(extended?.name)} has no effect while the preset "${name}" is chosen.`;
	return {
		preset: name || "custom",
		presetSource: chosen === undefined ? extended?.source : undefined,
		onFailure: layers.findLast(({ preset }) => preset.onFailure)?.preset.onFailure ?? "cancel",
		plugins,
		layers: layers.map(({ source }) => source),
		skipped: [...(overruled ? [note] : []), ...list.skipped],
	};
}
