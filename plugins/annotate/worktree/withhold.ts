/** Takes the lines that the conversation has not shown out of a file's diff, and counts them in their place. */

import type { SessionView } from "../../../src/index.ts";
import type { FileDiff } from "./diff.ts";
import { seenAmong } from "./seen-lines.ts";

/** What follows the numbers is a line of the file, which git picks as the hunk's heading. */
const HUNK = /^(@@ [-+,\d ]+@@)(.*)$/s;
const SUBMODULE_LINE = /^[-+]Subproject commit [\da-f]+$/;
const KINDS = { "+": "added", "-": "removed", " ": "unchanged" } as const;

function contentOf(line: string): string {
	return (HUNK.exec(line)?.[2] ?? line.slice(1)).trim();
}

function countOf(lines: readonly string[]): string {
	const counts = Object.entries(KINDS).flatMap(([mark, kind]) => {
		const { length } = lines.filter((line) => line[0] === mark);
		return length > 0 ? `${length} ${kind}` : [];
	});
	return `[… ${counts.join(", ")} not shown]`;
}

/** A brace or a blank line that stands alone among hidden lines says nothing, so it is counted with them. */
function filterHunk(lines: readonly string[], isSeen: (line: string) => boolean): string[] {
	const runs: { isShown: boolean; lines: string[] }[] = [];
	for (const line of lines) {
		const isShown = isSeen(line);
		if (runs.at(-1)?.isShown !== isShown) runs.push({ isShown, lines: [] });
		runs.at(-1)?.lines.push(line);
	}
	const parts: string[][] = [];
	let hidden: string[][] = [];
	const flush = (): void => {
		if (hidden.length > 0) parts.push([countOf(hidden.flat())]);
		hidden = [];
	};
	for (const run of runs) {
		if (run.isShown && (runs.length === 1 || run.lines.some((line) => /[\p{L}\p{N}]/u.test(line)))) {
			flush();
			parts.push(run.lines);
		} else hidden.push(run.lines);
	}
	flush();
	return parts.flat();
}

function filterFile(file: FileDiff, seen: ReadonlySet<string>): FileDiff {
	const isSeen = (line: string): boolean =>
		!contentOf(line) || seen.has(contentOf(line)) || (!!file.change.isSubmodule && SUBMODULE_LINE.test(line));
	const hunks: { heading: string[]; lines: string[] }[] = [{ heading: [], lines: [] }];
	for (const line of file.lines) {
		const numbers = HUNK.exec(line)?.[1];
		if (numbers) hunks.push({ heading: [isSeen(line) ? line : numbers], lines: [] });
		else if (!line.startsWith("\\")) hunks.at(-1)?.lines.push(line);
	}
	const lines = hunks.flatMap(({ heading, lines: own }) => [...heading, ...filterHunk(own, isSeen)]);
	const isChange = (line: string): boolean => line[0] === "+" || line[0] === "-";
	const isWithheld = lines.filter(isChange).length < file.lines.filter(isChange).length;
	const count = (mark: string): string => mark + file.lines.filter((line) => line[0] === mark).length;
	const counts = file.counts ?? (file.isPartial || file.lines.length === 0 ? undefined : `${count("+")} ${count("-")}`);
	if (isWithheld && !lines.some(isChange)) return { ...file, counts, lines: [], isWithheld, isPartial: false };
	return { ...file, counts, lines, isWithheld };
}

export function withholdUnseen(files: readonly FileDiff[], session: SessionView): FileDiff[] {
	// The last line of a text that was cut is only the start of a line.
	const whole = files.map((file) => (file.isPartial ? { ...file, lines: file.lines.slice(0, -1) } : file));
	const seen = seenAmong(new Set(whole.flatMap(({ lines }) => lines.map(contentOf)).filter(Boolean)), session);
	return whole.map((file) => filterFile(file, seen));
}
