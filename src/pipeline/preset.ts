import type { FailurePolicy, Plugin } from "./plugin.ts";

/** How a config adds, replaces, configures or moves the plugin of one name. */
export interface PluginEntry {
	/** The plugin itself, a file, an npm package or `builtin:<name>`. Leave it out to change a listed plugin. */
	readonly use?: Plugin<never> | string;
	/** Merged, key by key, over the options given so far. */
	readonly options?: Readonly<Record<string, unknown>>;
	/** The name of the plugin that this one goes before or after. A new plugin otherwise goes last. */
	readonly before?: string;
	readonly after?: string;
	/** How long one of its steps may take, not counting model calls. 30 seconds unless set. */
	readonly timeoutMs?: number;
	/** True lets a summary be read from the prompt cache, without this plugin's changes to the transcript. */
	readonly skippable?: boolean;
}

/** A preset or a config file: both have this form. */
export interface Preset {
	/** A built-in preset, a file, or an npm package. `false` starts from no plugins. */
	readonly extends?: string | false;
	readonly onFailure?: FailurePolicy;
	/** By name, in order. `false` removes a plugin. One listed under the name of a stage replaces that stage. */
	readonly plugins?: Readonly<Record<string, Plugin<never> | PluginEntry | false>>;
}

/** The key of the built-in plugins that no preset lists. As a symbol, it is not among the names of presets. */
export const OPTIONAL = Symbol("optional plugins");

/** The built-in presets, each loaded only when it is used. */
export type PresetRegistry = Readonly<Record<string | typeof OPTIONAL, () => Promise<{ default: Preset }>>>;

/** Types a preset. */
export function definePreset(preset: Preset): Preset {
	return preset;
}

/** Types a config file. */
export const defineConfig = definePreset;

/** Lists plugins under their own names, for a preset's `plugins`. */
export function byName(...plugins: readonly Plugin<never>[]): Record<string, Plugin<never>> {
	return Object.fromEntries(plugins.map((plugin) => [plugin.name, plugin]));
}
