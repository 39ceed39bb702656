/** The token formats of some thirty vendors, as secretlint's recommended rules know them. */
import { randomUUID } from "node:crypto";
import { setImmediate } from "node:timers/promises";
import { MASK, type SecretTest } from "./secrets.ts";

/** Secretlint compares every finding with every other, so it only ever sees one window of the text. */
const WINDOW_CHARS = 16_384;
/** Longer than the tokens that it finds, so that each lies whole in some window. */
const OVERLAP_CHARS = 2048;
const WINDOWS_BETWEEN_PAUSES = 16;

type Range = readonly [number, number];
type Scanner = (text: string) => Promise<Range[]>;

let scanner: Promise<Scanner> | undefined;

async function createScanner(): Promise<Scanner> {
	const [{ lintSource }, preset, { secretLintProfiler }] = await Promise.all([
		import("@secretlint/core"),
		import("@secretlint/secretlint-rule-preset-recommend"),
		import("@secretlint/profiler"),
	]);
	// It would keep a hundred performance marks of every call for the life of the process.
	secretLintProfiler.setEnabled(false);
	// With the comment filter, a "secretlint-disable" in the text would switch the masking off.
	const rules = preset.rules
		.filter(({ meta }) => !meta.id.endsWith("filter-comments"))
		.map((rule) => ({ id: rule.meta.id, rule }));
	return async (text) => {
		const { messages } = await lintSource({
			// Secretlint drops a leading byte order mark, which would shift every range.
			source: { content: text.replace(/^\ufeff/, " "), filePath: "text.txt", contentType: "text" },
			options: { config: { rules }, noPhysicFilePath: true },
		});
		return messages.map(({ range: [start, end], messageId, data }) => {
			// This rule's range has the length of the key, but starts at the name before it.
			const at = messageId === "AWSSecretAccessKey" ? text.indexOf((data as { KEY: string }).KEY, start) : start;
			return [at, at + end - start];
		});
	};
}

export async function maskVendorTokens(texts: readonly string[], hides: SecretTest): Promise<string[]> {
	scanner ??= createScanner();
	const scan = await scanner;
	const separator = `\n\0${randomUUID()}\0\n`;
	const text = texts.join(separator);
	const ranges: Range[] = [];
	for (let from = 0; from < text.length; from += WINDOW_CHARS) {
		const inWindow = await scan(text.slice(from, from + WINDOW_CHARS + OVERLAP_CHARS));
		ranges.push(...inWindow.map(([start, end]): Range => [from + start, from + end]));
		if ((from / WINDOW_CHARS + 1) % WINDOWS_BETWEEN_PAUSES === 0) await setImmediate();
	}
	let masked = "";
	let done = 0;
	for (const [start, end] of ranges.sort((a, b) => a[0] - b[0])) {
		// A connection string is reported whole. Its password is gone already, and its host is worth keeping.
		if (text.slice(start, end).includes(MASK) || !hides(text.slice(start, end))) continue;
		if (start >= done) masked += text.slice(done, start) + MASK;
		done = Math.max(done, end);
	}
	return (masked + text.slice(done)).split(separator);
}
