import type { Static, TObject, TSchema } from "typebox";
import type { Hooks } from "./hooks.ts";

/** A plugin: a plain named object that declares its options and taps hooks. */
export interface Plugin<Options = Record<string, unknown>> {
	readonly name: string;
	/** A JSON Schema of type `object`. Without one, the plugin takes no options. */
	readonly options?: object;
	/** Its steps need not take effect. Otherwise, one that changes the items rules out summarizers that do not read them. */
	readonly skippable?: boolean;
	/** Called once per session. `options` has the schema's defaults filled in. */
	apply(hooks: Hooks, options: Options): void;
}

/** Types a plugin, and infers its options from a TypeBox or literal JSON Schema. */
export function definePlugin<const Schema extends TSchema = TObject<Record<never, never>>>(
	plugin: Plugin<Static<Schema>> & { readonly options?: Schema },
): Plugin<Static<Schema>> {
	return plugin;
}

/** A plugin in its place in a pipeline. */
export interface PluginInstance {
	/** The key under which the preset or config lists it. It names the plugin in errors and owns its state slot. */
	readonly name: string;
	readonly plugin: Plugin<unknown>;
	readonly options: Readonly<Record<string, unknown>>;
	/** How long one of its steps may take, not counting model calls. */
	readonly timeoutMs?: number;
	/** In place of the plugin's own. */
	readonly skippable?: boolean;
}

/** What happens when a compaction fails: it is cancelled, or Pi's own summarizer takes over. */
export type FailurePolicy = "cancel" | "pi";

/** A preset and the user's config, resolved to one ordered list. */
export interface Composition {
	readonly preset: string;
	readonly onFailure: FailurePolicy;
	readonly plugins: readonly PluginInstance[];
}
