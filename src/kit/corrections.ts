/** Applies what the user changed in a checkpoint to a text of which that checkpoint showed some lines. */
import type { Correction } from "../session/checkpoints.ts";
import { escapeTags } from "../text/plain-text.ts";

function linesOf(text: string): string[] {
	return text.split("\n").flatMap((line) => line.trim() || []);
}

/** The lines of `text` that `other` lacks. Fences are not content. */
function onlyIn(text: string, other: string): string[] {
	const known = new Set(linesOf(other));
	return linesOf(text).filter((line) => !known.has(line) && !/^`+$/.test(line));
}

/** The lines that the user added or reworded. */
export function addedLines({ was, now }: Correction): string[] {
	return onlyIn(now, was);
}

/** `text` without the lines that the user removed or reworded, and with `added` in place of the first of them. */
export function withoutRemovedLines(
	text: string,
	{ was, now, key }: Correction,
	added: readonly string[] = [],
): string {
	const removed = onlyIn(was, now);
	// A line may have been shown cut short, and in a whole section, after a label.
	const standsFor = (shown: string, line: string): boolean =>
		shown === line ||
		(!key && /[-\])] $/.test(shown.slice(0, -line.length)) && shown.endsWith(line)) ||
		(shown.length > 1 && shown.endsWith("…") && line.startsWith(shown.slice(0, -1)));
	const isRemoved = (line: string): boolean =>
		!!line.trim() && removed.some((shown) => standsFor(shown, escapeTags(line.trim())));
	const lines = text.split("\n");
	const first = lines.findIndex(isRemoved);
	return lines.flatMap((line, at) => (at === first ? added : isRemoved(line) ? [] : line)).join("\n");
}
