/** Follows `extends`, from a config down to the built-in preset beneath it. */
import { dirname } from "node:path";
import type { Preset, PresetRegistry } from "../pipeline/preset.ts";
import { schemaProblems, suggest } from "../settings/check.ts";
import { isRecord } from "../text/fields.ts";
import { messageOf } from "../text/format.ts";
import type { Loader } from "./loader.ts";

/** One preset or config, without what it extends. */
export interface Layer {
	/** Its file, or `preset <name>`. */
	readonly source: string;
	/** Where its relative paths and packages are looked up. A built-in preset has none, and is not checked. */
	readonly directory?: string;
	readonly preset: Preset;
}

/** A config's own layers, deepest first, and the built-in preset that the deepest asks for. */
export interface Chain {
	readonly base?: { readonly name: string | false; readonly source: string };
	readonly layers: readonly Layer[];
}

/** What the steps of one resolution share. */
export interface Resolution {
	readonly presets: PresetRegistry;
	/** Each starts with the file at fault. */
	readonly problems: string[];
	loader(): Promise<Loader>;
}

const CONFIG_SCHEMA = {
	type: "object",
	additionalProperties: false,
	properties: {
		$schema: { type: "string" },
		version: { const: 1 },
		extends: {},
		onFailure: { enum: ["cancel", "pi"] },
		// In YAML, a list whose entries are all commented out is null.
		plugins: { type: "object", nullable: true },
	},
};

/** A built-in preset with those that it extends, deepest first. `namedIn` is the file to blame for a wrong name. */
export async function builtInLayers(presets: PresetRegistry, name: string, namedIn?: string): Promise<Layer[]> {
	const load = Object.hasOwn(presets, name) ? presets[name] : undefined;
	if (!load) {
		const problem = `There is no preset "${name}". ${suggest(name, Object.keys(presets))}`;
		throw new Error(namedIn ? `${namedIn}: ${problem}` : problem);
	}
	const { default: preset } = await load();
	return [
		...(preset.extends ? await builtInLayers(presets, preset.extends) : []),
		{ source: `preset ${name}`, preset },
	];
}

async function parentOf(name: string, directory: string, { presets, loader }: Resolution): Promise<Layer> {
	const { locate, readPreset } = await loader();
	const path = locate(name, directory, `Nor is it a built-in preset. ${suggest(name, Object.keys(presets))}`);
	return { source: path, directory: dirname(path), preset: await readPreset(path) };
}

export async function chainOf(layer: Layer, resolution: Resolution, children: readonly string[] = []): Promise<Chain> {
	const { source, directory = "", preset } = layer;
	const report = (problem: string): void => void resolution.problems.push(`${source}: ${problem}`);
	for (const problem of await schemaProblems(CONFIG_SCHEMA, preset)) report(problem);
	if (!isRecord(preset as unknown)) return { layers: [] };
	const name: unknown = preset.extends;
	if (name === undefined) return { layers: [layer] };
	if (name === false || (typeof name === "string" && Object.hasOwn(resolution.presets, name))) {
		return { base: { name, source }, layers: [layer] };
	}
	try {
		if (typeof name !== "string" || !name) throw new Error("it must name one preset, file or package, or be false.");
		const parent = await parentOf(name, directory, resolution);
		const path = [...children, source];
		if (path.includes(parent.source)) throw new Error(`it forms a cycle: ${[...path, parent.source].join(" → ")}`);
		const { base, layers } = await chainOf(parent, resolution, path);
		return { base, layers: [...layers, layer] };
	} catch (error) {
		report(`extends: ${messageOf(error)}`);
		return { layers: [layer] };
	}
}
