/** What an edit changed, in a few lines. */
import { head } from "../../../src/index.ts";
import { shortLine } from "../command-outcome.ts";

const ADDED_LINES = 4;
const REMOVED_LINES = 2;
const READ_CHARS = 20_000;
const PATCHED_FILE = /^(?:\*\*\* (?:Update|Add|Delete) File: |\+\+\+ b\/|§)(.+)$/m;

type Fields = Readonly<Record<string, unknown>>;

function textIn(fields: Fields, ...names: string[]): string {
	return head(names.map((name) => fields[name]).find((value) => typeof value === "string") ?? "", READ_CHARS);
}

function linesOf(text: string): string[] {
	return text
		.split("\n")
		.map((line) => line.trim())
		.filter((line) => /[\p{L}\p{N}]/u.test(line));
}

function onlyIn(lines: readonly string[], others: readonly string[], mark: string, count: number): string[] {
	const shared = new Set(others);
	const own = lines.filter((line) => !shared.has(line));
	const shown = own.slice(0, count).map((line) => `${mark} ${shortLine(line, 120)}`);
	return own.length > count ? [...shown, `${mark} … ${own.length - count} more`] : shown;
}

/** From the arguments of an edit, a write or a patch. `path` is set if only the patch names the file. */
export function changeOf(args: Fields): { snippet: string; path: string | undefined } {
	const edits: Fields[] = Array.isArray(args.edits) ? args.edits.map((edit) => Object(edit)) : [args];
	const removed = edits.flatMap((edit) => linesOf(textIn(edit, "oldText", "old_string")));
	const added = edits.flatMap((edit) => linesOf(textIn(edit, "newText", "new_string", "content")));
	const lines = [...onlyIn(removed, added, "-", REMOVED_LINES), ...onlyIn(added, removed, "+", ADDED_LINES)];
	return { snippet: lines.join("\n"), path: PATCHED_FILE.exec(textIn(args, "input", "patch"))?.[1] };
}
