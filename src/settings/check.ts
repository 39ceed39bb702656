/** JSON Schema checks. ajv takes 30 ms to load and compile, so it is loaded on first use. */
import type { Ajv, ErrorObject } from "ajv";
import { closest, distance } from "fastest-levenshtein";

let ajv: Promise<Ajv> | undefined;

async function loadAjv(): Promise<Ajv> {
	const { Ajv } = await import("ajv");
	const options = { allErrors: true, verbose: true, strict: false, validateSchema: false, meta: false };
	const formats = { regex: (source: string) => !regexProblem(source) };
	// Ajv would otherwise refuse the second schema with the same `$id`.
	return new Ajv({ ...options, formats, logger: false, addUsedSchema: false });
}

function regexProblem(source: string): string | undefined {
	try {
		new RegExp(source);
		return undefined;
	} catch (error) {
		return (error as SyntaxError).message;
	}
}

/** The end of a message about an unknown name: the nearest valid one, or else all of them. */
export function suggest(name: string, valid: readonly string[]): string {
	if (valid.length === 0) return "There are none to choose from.";
	const lowered = valid.map((candidate) => candidate.toLowerCase());
	const nearest = closest(name.toLowerCase(), lowered);
	const isNear = distance(name.toLowerCase(), nearest) <= Math.max(2, nearest.length / 2);
	return isNear ? `Did you mean "${valid[lowered.indexOf(nearest)]}"?` : `Valid: ${valid.join(", ")}.`;
}

function describe(error: ErrorObject, root: string): string {
	const keys = error.instancePath.split("/").map((part) => part.replaceAll("~1", "/").replaceAll("~0", "~"));
	const path = [root, ...keys].filter(Boolean);
	const key = path.join(".") || "the top level";
	const found = JSON.stringify(error.data)?.slice(0, 80);
	if (error.keyword === "additionalProperties") {
		const name = String(error.params.additionalProperty);
		const known = Object.keys(error.parentSchema?.properties ?? {}).filter((property) => property !== "$schema");
		const advice = error.parentSchema?.patternProperties && error.parentSchema.description;
		return `${[...path, name].join(".")} is not a known key. ${advice || suggest(name, known)}`;
	}
	if (error.keyword === "enum") {
		return `${key} cannot be ${found}. ${suggest(String(error.data), error.params.allowedValues.map(String))}`;
	}
	if (error.keyword === "const") return `${key} must be ${JSON.stringify(error.params.allowedValue)}, not ${found}.`;
	if (error.keyword === "required") return `${[...path, error.params.missingProperty].join(".")} is missing.`;
	if (error.params.format === "regex") return `${key}: ${regexProblem(String(error.data))}.`;
	const hint: unknown = error.parentSchema?.description;
	if (error.keyword === "pattern" && hint) return `${key} cannot be ${found}. ${hint}`;
	return `${key} ${error.message}, not ${found}.`;
}

/** Everything that is wrong with `value`, one sentence each. Keys are named from `root`. */
export async function schemaProblems(schema: object, value: unknown, root = ""): Promise<string[]> {
	ajv ??= loadAjv();
	const validate = (await ajv).compile(schema);
	return validate(value) ? [] : (validate.errors ?? []).map((error) => describe(error, root));
}

/** The defaults of an object schema's own properties. */
export function schemaDefaults(schema: object | undefined): Record<string, unknown> {
	const { properties = {} } = (schema ?? {}) as { properties?: Record<string, { default?: unknown }> };
	const withDefault = Object.entries(properties).filter(([, property]) => property.default !== undefined);
	return Object.fromEntries(withDefault.map(([key, property]) => [key, property.default]));
}
