/** Follows `extends`, from a config down to the built-in preset beneath it. */
import { dirname } from "node:path";
import type { Preset, PresetRegistry } from "../pipeline/preset.ts";
import { schemaProblems, suggest } from "../settings/check.ts";
import { isRecord } from "../text/fields.ts";
import { messageOf } from "../text/format.ts";

/** One preset or config, without what it extends. */
export interface Layer {
	/** Its file, or `preset <name>`. */
	readonly source: string;
	/** Where its relative paths and packages are looked up. A built-in preset has none, and is not checked. */
	readonly directory?: string;
	readonly preset: Preset;
}

/** What the steps of one resolution share. */
export interface Resolution {
	readonly presets: PresetRegistry;
	/** Each starts with the file at fault. */
	readonly problems: string[];
	/** By path, so that each is read once. */
	readonly files: Map<string, Promise<unknown>>;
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

/** cosmiconfig and jiti are loaded only when there is a file to read. */
export function readOnce(path: string, { files }: Resolution): Promise<unknown> {
	const value = files.get(path) ?? import("./loader.ts").then(({ load }) => load(path));
	files.set(path, value);
	return value;
}

export async function layerIn(path: string, resolution: Resolution): Promise<Layer> {
	return { source: path, directory: dirname(path), preset: (await readOnce(path, resolution)) as Preset };
}

/** Whether `extends` names no file or package, but a built-in preset or none. */
export function isBase(name: unknown, presets: PresetRegistry): boolean {
	return name === false || (typeof name === "string" && Object.hasOwn(presets, name));
}

/** A config with the files and packages that it extends, deepest first. */
export async function chainOf(layer: Layer, resolution: Resolution, children: string[] = []): Promise<Layer[]> {
	const { source, directory = "", preset } = layer;
	const report = (problem: string): void => void resolution.problems.push(`${source}: ${problem}`);
	for (const problem of await schemaProblems(CONFIG_SCHEMA, preset)) report(problem);
	if (!isRecord(preset as unknown)) return [];
	const name: unknown = preset.extends;
	if (name === undefined || isBase(name, resolution.presets)) return [layer];
	try {
		if (typeof name !== "string" || !name) throw new Error("it must name one preset, file or package, or be false.");
		const { locate } = await import("./loader.ts");
		const advice = `Nor is it a built-in preset. ${suggest(name, Object.keys(resolution.presets))}`;
		const parent = locate(name, directory, advice);
		const path = [...children, source];
		if (path.includes(parent)) throw new Error(`it forms a cycle: ${[...path, parent].join(" → ")}`);
		return [...(await chainOf(await layerIn(parent, resolution), resolution, path)), layer];
	} catch (error) {
		report(`extends: ${messageOf(error)}`);
		return [layer];
	}
}
