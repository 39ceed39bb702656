/** What an edit changed, in a few lines. */
import { type Fields, fieldsOf } from "../../text/fields.ts";
import { shortLine } from "../../text/plain-text.ts";

const ADDED_LINES = 4;
const REMOVED_LINES = 2;

function linesIn(fields: Fields, ...names: string[]): string[] {
	const text = names.map((name) => fields[name]).find((value) => typeof value === "string") ?? "";
	return text.split("\n").filter((line) => line.trim());
}

function marked(lines: readonly string[], mark: string, count: number): string[] {
	const shown = lines.slice(0, count).map((line) => `${mark} ${shortLine(line, 120)}`);
	return lines.length > count ? [...shown, `${mark} … ${lines.length - count} more`] : shown;
}

/** The first of a call's edits. Only lines that are the same at either end are left out, so that the rest reads true. */
export function changeOf(args: Fields): string {
	const edits = Array.isArray(args.edits) ? args.edits : [args];
	const edit = fieldsOf(edits[0]);
	const [old, added] = [linesIn(edit, "oldText", "old_string"), linesIn(edit, "newText", "new_string", "content")];
	const most = Math.min(old.length, added.length);
	let [before, after] = [0, 0];
	while (before < most && old[before] === added[before]) before++;
	while (before + after < most && old.at(-1 - after) === added.at(-1 - after)) after++;
	const lines = [
		...marked(old.slice(before, old.length - after), "-", REMOVED_LINES),
		...marked(added.slice(before, added.length - after), "+", ADDED_LINES),
	];
	if (lines.length > 0 && edits.length > 1) lines.push(`… ${edits.length - 1} more in this call`);
	return lines.join("\n");
}
