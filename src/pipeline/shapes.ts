/** Plugins need not be typed, so a wrong return value is caught at the step that returned it. */
type Shape = readonly [expected: string, fits: (value: unknown) => boolean];

function has(fields: Readonly<Record<string, string>>): (value: unknown) => boolean {
	const keys = Object.keys(fields);
	return (value) => keys.every((key) => typeof (value as Record<string, unknown> | null)?.[key] === fields[key]);
}

function listOf(fits: (value: unknown) => boolean): (value: unknown) => boolean {
	return (value) => Array.isArray(value) && value.every(fits);
}

const ITEMS: Shape = ["a list of items", listOf(has({ entryId: "string", kind: "string", text: "string" }))];
const STRETCHES: Shape = ["a list of { items }", listOf(has({ items: "object" }))];

const SHAPES: Readonly<Record<string, Shape>> = {
	collect: ["{ messages, firstKeptEntryId }", has({ messages: "object", firstKeptEntryId: "string" })],
	dedupe: ITEMS,
	excerpt: ITEMS,
	"chunk.before": ITEMS,
	chunk: STRETCHES,
	"summarize.before": STRETCHES,
	summarize: ["{ text, source }", has({ text: "string", source: "string" })],
	validate: ["{ draft, problems }", has({ draft: "object", problems: "object" })],
	annotate: ["a list of { id, title, body }", listOf(has({ id: "string", title: "string", body: "string" }))],
	commit: [
		"{ summary, firstKeptEntryId, details }",
		has({ summary: "string", firstKeptEntryId: "string", details: "object" }),
	],
	protect: ["a list of strings", listOf((fact) => typeof fact === "string")],
	attempts: ["a list of { name, build }", listOf(has({ name: "string", build: "function" }))],
	due: [
		'"prepare", "compact" or "hold", and not as a promise',
		(due) => /^(?:prepare|compact|hold)$/.test(String(due)),
	],
	request: ["{ model, context }", has({ model: "object", context: "object" })],
};

/** Throws if `value` is not what `hook` hands on. */
export function checkShape(hook: string, value: unknown): void {
	const shape = SHAPES[hook] ?? SHAPES[hook.replace(/\.\w+$/, "")];
	if (shape && !shape[1](value)) throw new Error(`it must return ${shape[0]}, or nothing`);
}
