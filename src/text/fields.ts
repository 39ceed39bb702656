/** Other extensions' data may have any shape. */

export type Fields = Readonly<Record<string, unknown>>;

/** An object that is not a list. */
export function isRecord(value: unknown): value is Fields {
	return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** The fields of an object; none for any other value. */
export function fieldsOf(value: unknown): Fields {
	return typeof value === "object" && value ? (value as Fields) : {};
}

/** Every string in a JSON value, with the name of the field that holds it or its list. */
export function* stringsIn(value: unknown, key = ""): Generator<readonly [key: string, text: string]> {
	if (typeof value === "string") yield [key, value];
	for (const [name, inner] of Object.entries(fieldsOf(value)))
		yield* stringsIn(inner, Array.isArray(value) ? key : name);
}
