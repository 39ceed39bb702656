/** Shares the diff's budget among the files, masks what will be shown, and only then cuts it. */
import { escapeTags, fence, head, plainText } from "../../../src/index.ts";
import { maskEach } from "../../shared/secrets.ts";
import type { Content, Limits } from "./contents.ts";
import { fairShares } from "./fair-shares.ts";
import { displayName } from "./listing.ts";
import { UNTRACKED } from "./status.ts";

/** With less than this, a file shows little more than its name. */
const MIN_FILE_CHARS = 400;
const MAX_FILES = 150;
/** The masker reads this far past a cut, so that it sees a secret that lies across it whole. */
const LOOKAHEAD_CHARS = 2000;
/** For the closing count of files that were left out. */
const FOOTER_CHARS = 70;
const CUT_NOTE = "\n[… rest left out]";
/** The title names the file already. */
const REDUNDANT_HEADER = /^(?:index |--- |\+\+\+ |similarity index |rename (?:from|to) )/;

export function limitsFor(budget: number): Limits {
	const maxFiles = Math.min(MAX_FILES, Math.floor(budget / MIN_FILE_CHARS));
	return { maxFiles, maxChars: budget + LOOKAHEAD_CHARS };
}

function titleOf({ change: { path, from, code }, note }: Content): string {
	const notes = [code === UNTRACKED && "untracked", from && `from ${displayName(from)}`, note].filter(Boolean);
	return `=== ${displayName(path)}${notes.length > 0 ? ` (${notes.join(", ")})` : ""}`;
}

/** Every line starts with a diff mark, so that none can pass for a title. */
function bodyOf({ change, text = "" }: Content): string {
	const plain = plainText(text.replace(/\r(?!\n)/g, " ")).replace(/\n$/, "");
	if (change.code === UNTRACKED) return plain && `\n+${plain.replaceAll("\n", "\n+")}`;
	const hunks = plain.indexOf("\n@@");
	const header = (hunks < 0 ? plain : plain.slice(0, hunks)).split("\n").filter((line) => !REDUNDANT_HEADER.test(line));
	return header.join("\n") + (hunks < 0 ? "" : plain.slice(hunks));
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

/** `fileCount` includes the files that have no content here. */
export async function renderDiff(contents: readonly Content[], fileCount: number, budget: number): Promise<string> {
	const { maxChars } = limitsFor(budget);
	const titles = contents.map(titleOf);
	// Long paths must leave room for content.
	while (titles.length > 1 && titles.join("\n").length > budget / 2) titles.pop();
	const bodies = contents.slice(0, titles.length).map(bodyOf);
	const room = budget - FOOTER_CHARS - titles.join("\n").length;
	const reach = fairShares(bodies, room).map((share) => share + LOOKAHEAD_CHARS);
	const isPartial = bodies.map((body, at) => body.length > (reach[at] ?? 0) || contents[at]?.text?.length === maxChars);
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
