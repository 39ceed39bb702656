/** Checks the options that a user gives a plugin. */

import type { Plugin } from "../pipeline/plugin.ts";
import { schemaProblems } from "../settings/check.ts";
import { isRecord } from "../text/fields.ts";

/** A mistyped key is an error at any depth, unless the schema says itself what other keys mean. */
function closed(schema: unknown): unknown {
	if (!isRecord(schema)) return schema;
	const { properties, items } = schema;
	const inner = isRecord(properties) && Object.entries(properties).map(([key, value]) => [key, closed(value)]);
	return {
		...(inner && { additionalProperties: false }),
		...schema,
		...(inner && { properties: Object.fromEntries(inner) }),
		...(isRecord(items) && { items: closed(items) }),
	};
}

/** What is wrong with the options of one entry. Required ones may still come from another file. */
export function optionProblems(plugin: Plugin<unknown>, options: object, key: string): Promise<string[]> {
	return schemaProblems({ ...(closed(plugin.options ?? { properties: {} }) as object), required: [] }, options, key);
}
