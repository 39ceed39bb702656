/** Applies what the user changed in a checkpoint to a text of which that checkpoint showed some lines. */
import type { Correction } from "../session/checkpoints.ts";
import { escapeTags } from "../text/plain-text.ts";

/** What stands before a copied line of one's own, such as `- ` or `[current] `. */
const LABEL_END = /[-\]):] $/;

/** The lines of `text` that `other` lacks, by the last common line before each. Fences are not content. */
function onlyIn(text: string, other: string): Map<string, string[]> {
	const linesOf = (one: string): string[] => one.split("\n").flatMap((line) => line.trim() || []);
	const common = new Set(linesOf(other));
	const runs = new Map<string, string[]>();
	let anchor = "";
	for (const line of linesOf(text).filter((one) => !/^`+$/.test(one))) {
		if (common.has(line)) anchor = line;
		else
			runs
				.set(anchor, runs.get(anchor) ?? [])
				.get(anchor)
				?.push(line);
	}
	return runs;
}

/** The lines that the user added or reworded. */
export function addedLines({ was, now }: Correction): string[] {
	return [...onlyIn(now, was).values()].flat();
}

/** Each line that is gone, with those that took its place. */
function replacements({ was, now }: Correction): [shown: string, typed: string[]][] {
	const added = onlyIn(now, was);
	return [...onlyIn(was, now)].flatMap(([anchor, removed]) => {
		const typed = added.get(anchor) ?? [];
		return removed.map((shown, at): [string, string[]] => [
			shown,
			typed.slice(at, at < removed.length - 1 ? at + 1 : undefined),
		]);
	});
}

/** What becomes of `line`, if `shown` stood for it: whole, cut short, or after a label. */
function rewritten(line: string, shown: string, typed: readonly string[]): readonly string[] | undefined {
	if (shown === line) return typed;
	if (shown.length > 1 && shown.endsWith("…") && line.startsWith(shown.slice(0, -1))) {
		return typed.map((one) => (one.endsWith("…") ? one.slice(0, -1) + line.slice(shown.length - 1) : one));
	}
	const label = shown.endsWith(line) ? shown.slice(0, -line.length) : "";
	return LABEL_END.test(label)
		? typed.map((one) => (one.startsWith(label) ? one.slice(label.length) : one))
		: undefined;
}

/** Gives a text with the lines that the user removed or reworded as they left them. */
export function lineCorrector(correction: Correction): (text: string) => string {
	const changes = replacements(correction);
	const correct = (line: string): readonly string[] => {
		const escaped = escapeTags(line.trim());
		for (const [shown, typed] of escaped ? changes : []) {
			const lines = rewritten(escaped, shown, typed);
			if (lines) return lines;
		}
		return [line];
	};
	return (text) => text.split("\n").flatMap(correct).join("\n").trim();
}
