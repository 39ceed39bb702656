/** The ordered list of plugins, as one layer after another changes it. */

import type { Plugin, PluginInstance } from "../pipeline/plugin.ts";
import { OPTIONAL, type PluginEntry } from "../pipeline/preset.ts";
import { schemaDefaults, schemaProblems, suggest } from "../settings/check.ts";
import { isRecord } from "../text/fields.ts";
import { messageOf } from "../text/format.ts";
import { type Layer, type Resolution, readOnce } from "./layers.ts";
import { optionProblems } from "./options.ts";

/** A plugin in its place, and what put it there. */
export interface ListedPlugin extends PluginInstance {
	/** The file or built-in preset that listed it. */
	readonly source: string;
	/** The file or package that it was loaded from. */
	readonly use?: string;
	/** Who set each option. One that is not here has the schema's default. */
	readonly optionSources: Readonly<Record<string, string>>;
}

const BUILT_IN = "builtin:";
const ENTRY_SCHEMA = {
	type: "object",
	additionalProperties: false,
	properties: {
		use: {},
		options: { type: "object" },
		before: { type: "string" },
		after: { type: "string" },
		skippable: { type: "boolean" },
		// Node fires a longer timer at once.
		timeoutMs: { type: "integer", minimum: 1, maximum: 2 ** 31 - 1 },
	},
};

function isPlugin(value: unknown): value is Plugin<unknown> {
	return isRecord(value) && typeof value.apply === "function";
}

export class PluginList {
	/** Changes that did not apply, because they name a plugin that this preset lacks. */
	readonly skipped: string[] = [];
	readonly #resolution: Resolution;
	readonly #plugins: ListedPlugin[] = [];
	/** Names that were removed, or failed to load. Mentioning one again is no mistake of its own. */
	readonly #absent = new Set<string>();

	constructor(resolution: Resolution) {
		this.#resolution = resolution;
	}

	async apply(layer: Layer): Promise<void> {
		const { plugins } = layer.preset;
		const moves = new Map<string, PluginEntry>();
		for (const [name, value] of Object.entries(isRecord(plugins) ? plugins : {})) {
			const entry = value === false ? value : await this.#entryOf(name, value, layer);
			if (entry === false) await this.#remove(name, layer);
			else if (entry && (await this.#set(name, entry, layer)) && (entry.before ?? entry.after)) moves.set(name, entry);
		}
		for (const name of moves.keys()) await this.#move(name, moves, layer);
	}

	finish(): ListedPlugin[] {
		return this.#plugins.map((listed) => {
			const options = { ...schemaDefaults(listed.plugin.options), ...listed.options };
			const { required = [] } = (listed.plugin.options ?? {}) as { required?: readonly string[] };
			for (const key of required.filter((name) => options[name] === undefined)) {
				this.#report(listed, `plugins.${listed.name}.options.${key} is missing.`);
			}
			return { ...listed, options };
		});
	}

	async #entryOf(name: string, value: unknown, layer: Layer): Promise<PluginEntry | undefined> {
		if (isPlugin(value)) return { use: value };
		if (!isRecord(value)) {
			this.#report(layer, `plugins.${name} must be false, or an object such as { use: "./my-plugin.ts" }.`);
			this.#absent.add(name);
			return undefined;
		}
		const problems = layer.directory === undefined ? [] : await schemaProblems(ENTRY_SCHEMA, value, `plugins.${name}`);
		if (value.before && value.after) problems.push(`plugins.${name} has both before and after. Keep one.`);
		for (const problem of problems) this.#report(layer, problem);
		return { ...value, options: isRecord(value.options) ? value.options : undefined };
	}

	async #remove(name: string, layer: Layer): Promise<void> {
		const index = this.#indexOf(name);
		if (index < 0) return this.#notListed(name, `plugins.${name}`, layer);
		this.#plugins.splice(index, 1);
		this.#absent.add(name);
	}

	/** Adds, replaces or configures. False if there is no such plugin afterwards. */
	async #set(name: string, { use, options = {}, timeoutMs, skippable }: PluginEntry, layer: Layer): Promise<boolean> {
		const { source } = layer;
		const index = this.#indexOf(name);
		let listed = this.#plugins[index];
		if (use !== undefined) {
			const plugin = await this.#load(name, use, layer);
			if (!plugin) return false;
			// The options given so far were meant for the plugin that is being replaced.
			const fresh = { name, plugin, source, options: {}, optionSources: {}, ...(typeof use === "string" && { use }) };
			if (plugin !== listed?.plugin) listed = fresh;
		}
		if (!listed) {
			await this.#notListed(name, `plugins.${name}`, layer, ' To add a plugin, give it a "use".');
			return false;
		}
		const given = Object.entries(options).filter(([, value]) => value !== undefined);
		if (layer.directory !== undefined && given.length > 0) {
			const problems = await optionProblems(listed.plugin, options, `plugins.${name}.options`);
			for (const problem of problems) this.#report(layer, problem);
		}
		this.#plugins[index < 0 ? this.#plugins.length : index] = {
			...listed,
			timeoutMs: timeoutMs ?? listed.timeoutMs,
			skippable: skippable ?? listed.skippable,
			options: { ...listed.options, ...Object.fromEntries(given) },
			optionSources: { ...listed.optionSources, ...Object.fromEntries(given.map(([key]) => [key, source])) },
		};
		return true;
	}

	async #load(name: string, use: unknown, layer: Layer): Promise<Plugin<unknown> | undefined> {
		try {
			const plugin = typeof use === "string" ? await this.#import(use, layer) : use;
			if (isPlugin(plugin)) return plugin;
			const what = typeof use === "string" ? `the default export of "${use}"` : "it";
			throw new Error(`${what} is not a plugin, which is an object with a name and an apply function.`);
		} catch (error) {
			this.#report(layer, `plugins.${name}.use: ${messageOf(error)}`);
			this.#absent.add(name);
			return undefined;
		}
	}

	async #import(use: string, { directory = "" }: Layer): Promise<unknown> {
		if (!use.startsWith(BUILT_IN)) {
			const { locate } = await import("./loader.ts");
			return readOnce(locate(use, directory), this.#resolution);
		}
		const name = use.slice(BUILT_IN.length);
		const builtIn = await this.#builtInsUpTo(name);
		if (!builtIn.has(name)) throw new Error(`there is no built-in "${name}". ${suggest(name, [...builtIn.keys()])}`);
		return builtIn.get(name);
	}

	/** A plugin's neighbour moves first, so that the order of the entries does not matter. */
	async #move(name: string, moves: Map<string, PluginEntry>, layer: Layer, waiting: string[] = []): Promise<void> {
		const { before, after } = moves.get(name) ?? {};
		const anchor = before ?? after;
		if (typeof anchor !== "string") return;
		const key = `plugins.${name}.${before ? "before" : "after"}`;
		const path = [...waiting, name];
		moves.delete(name);
		if (path.includes(anchor)) return this.#report(layer, `${key} forms a cycle: ${[...path, anchor].join(" → ")}`);
		if (this.#indexOf(anchor) < 0) return this.#notListed(anchor, key, layer);
		await this.#move(anchor, moves, layer, path);
		const moved = this.#plugins.splice(this.#indexOf(name), 1);
		let index = this.#indexOf(anchor) + (before ? 0 : 1);
		// Plugins that one file puts after the same neighbour keep that file's order.
		const isSibling = (other = ""): boolean =>
			!moves.has(other) && (layer.preset.plugins?.[other] as PluginEntry | undefined)?.after === anchor;
		while (!before && isSibling(this.#plugins[index]?.name)) index++;
		this.#plugins.splice(index, 0, ...moved);
	}

	/** A config has to survive a change of preset, so only a name that no preset knows is an error. */
	async #notListed(name: string, key: string, layer: Layer, advice = ""): Promise<void> {
		const builtIn = this.#absent.has(name) ? undefined : await this.#builtInsUpTo(name);
		if (!builtIn || builtIn.has(name)) {
			this.skipped.push(`${layer.source}: ${key} has no effect, because "${name}" is not in this pipeline.`);
			return;
		}
		const known = new Set([...this.#plugins.map((listed) => listed.name), ...builtIn.keys()]);
		this.#report(layer, `${key}: there is no plugin "${name}". ${suggest(name, [...known])}${advice}`);
	}

	/** The plugins of the built-in presets, which are loaded one by one until `wanted` is among them. */
	async #builtInsUpTo(wanted: string): Promise<Map<string, Plugin<unknown>>> {
		const { presets } = this.#resolution;
		const found = new Map<string, Plugin<unknown>>();
		for (const load of [...Object.values(presets), presets[OPTIONAL] ?? []].flat()) {
			for (const [name, value] of Object.entries((await load()).default.plugins ?? {})) {
				const plugin = isPlugin(value) ? value : (value as PluginEntry).use;
				if (isPlugin(plugin) && !found.has(name)) found.set(name, plugin);
			}
			if (found.has(wanted)) break;
		}
		return found;
	}

	#indexOf(name: string): number {
		return this.#plugins.findIndex((listed) => listed.name === name);
	}

	#report({ source }: { readonly source: string }, problem: string): void {
		this.#resolution.problems.push(`${source}: ${problem}`);
	}
}
