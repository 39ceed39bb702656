/** Shares the diff's budget among the files, masks what will be shown, and only then cuts it. */

import { escapeTags, fence, head, plainText } from "../../../src/index.ts";
import { maskEach } from "../../../src/kit/index.ts";
import type { Content, Limits } from "./contents.ts";
import { fairShares } from "./fair-shares.ts";
import { displayName } from "./listing.ts";
import { UNTRACKED } from "./status.ts";

/** With less than this, a file shows little more than its name. */
const MIN_FILE_CHARS = 400;
const MAX_FILES = 150;
/** The masker reads this far past a cut, so that it sees a secret that lies across it whole. */
const LOOKAHEAD_CHARS = 2000;
/** Lines that are only counted take no room, so more of a file is read than could be shown. */
const FILTERED_CHARS = 64_000;
const COUNTS_SHARE = 0.2;
/** For the closing count of files that were left out. */
const FOOTER_CHARS = 70;
const CUT_NOTE = "\n[… rest left out]";
/** The title names the file already. */
const REDUNDANT_HEADER = /^(?:index |--- |\+\+\+ |similarity index |rename (?:from|to) )/;

export function limitsFor(budget: number, isFiltered: boolean): Limits {
	const maxFiles = Math.min(MAX_FILES, Math.floor(budget / MIN_FILE_CHARS));
	return { maxFiles, maxChars: Math.max(budget + LOOKAHEAD_CHARS, isFiltered ? FILTERED_CHARS : 0) };
}

/** What is to be shown of one file. */
export interface FileDiff extends Omit<Content, "text"> {
	/** What git says of the file itself, such as a change of mode. */
	readonly header: readonly string[];
	/** Every line starts with a diff mark, so that none can pass for a title. */
	readonly lines: readonly string[];
	/** Only the start of it was read. */
	readonly isPartial: boolean;
	/** Some of the changed lines were taken out. */
	readonly isWithheld?: boolean;
}

export function fileDiffOf({ text = "", ...content }: Content, { maxChars }: Limits): FileDiff {
	const plain = plainText(text.replace(/\r(?!\n)/g, " ")).replace(/\n$/, "");
	const lines = plain ? plain.split("\n") : [];
	const file = { ...content, isPartial: text.length === maxChars };
	if (content.change.code === UNTRACKED) return { ...file, header: [], lines: lines.map((line) => `+${line}`) };
	const firstHunk = lines.findIndex((line) => line.startsWith("@@"));
	const header = lines.splice(0, firstHunk < 0 ? lines.length : firstHunk);
	return { ...file, header: header.filter((line) => line && !REDUNDANT_HEADER.test(line)), lines };
}

function titleOf({ change: { path, from, code }, note, counts, lines, isWithheld }: FileDiff): string {
	const unseen = isWithheld && lines.length === 0 && "not shown";
	const origin = from && `from ${displayName(from)}`;
	const notes = [code === UNTRACKED && "untracked", origin, note, counts, unseen].filter(Boolean);
	return `=== ${displayName(path)}${notes.length > 0 ? ` (${notes.join(", ")})` : ""}`;
}

/** The last word of a text that was cut may be the start of a secret that can no longer be recognised. */
function withoutLastWord(text: string): string {
	return text.slice(0, Math.max(0, text.lastIndexOf(" "), text.lastIndexOf("\n")));
}

/** Ends at a line end, unless that would waste most of the room. */
function cut(text: string, length: number): string {
	const start = head(text, length - CUT_NOTE.length);
	const lineEnd = start.lastIndexOf("\n");
	return (lineEnd > start.length / 2 ? start.slice(0, lineEnd) : start) + CUT_NOTE;
}

/** `fileCount` includes the files that are not among `diffs`. */
export async function renderDiff(diffs: readonly FileDiff[], fileCount: number, budget: number): Promise<string> {
	const titles = diffs.map(titleOf);
	const bodies = diffs.map(({ header, lines }) => ["", ...header, ...lines].join("\n"));
	const bodyChars = bodies.reduce((sum, { length }) => sum + length, 0);
	let titleChars = titles.join("\n").length;
	// Long paths must leave room for content, and so must the many files that have only their counts.
	const mostTitleChars = (): number =>
		Math.max(budget - FOOTER_CHARS - bodyChars, bodies.at(-1) ? budget / 2 : budget * COUNTS_SHARE);
	while (titles.length > 1 && titleChars > mostTitleChars()) {
		titleChars -= (titles.pop()?.length ?? 0) + 1;
		bodies.pop();
	}
	const room = budget - FOOTER_CHARS - titleChars;
	const reach = fairShares(bodies, room).map((share) => share + LOOKAHEAD_CHARS);
	const isPartial = bodies.map((body, at) => body.length > (reach[at] ?? 0) || diffs[at]?.isPartial);
	const masked = await maskEach(
		bodies.map((body, at) => (isPartial[at] ? withoutLastWord(head(body, reach[at] ?? 0)) : body)),
	);
	// A long run of backticks would make the fence as long.
	const texts = masked.map((text) => escapeTags(text).replace(/`{9,}/g, "````````…"));
	const needs = texts.map((text, at) => ({ length: text.length + (isPartial[at] ? CUT_NOTE.length : 0) }));
	const shares = fairShares(needs, room);
	const files = texts.map((text, at) => {
		const share = shares[at] ?? 0;
		if (share < (needs[at]?.length ?? 0)) return titles[at] + cut(text, share);
		return titles[at] + text + (isPartial[at] ? CUT_NOTE : "");
	});
	const leftOut = fileCount - files.length;
	const footer = leftOut > 0 ? `(${leftOut} more left out for lack of room)` : "";
	return [files.length > 0 && fence(files.join("\n"), "diff"), footer].filter(Boolean).join("\n");
}
