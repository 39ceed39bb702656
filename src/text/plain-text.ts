/** Helpers that keep text from users, tools and files as text, and within a size. */
import { stripVTControlCharacters } from "node:util";

// biome-ignore lint/suspicious/noControlCharactersInRegex: these are the characters to remove
const CONTROLS = /[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;
/** Node's pattern backtracks on a long unfinished sequence, so it only ever sees one short candidate. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: escape sequences begin with these
const SEQUENCE = /\x1b\][^\x07\x1b\n]{0,2048}(?:\x07|\x1b\\)|[\x1b\x9b][^\x1b\x9b\n]{0,48}/g;
/** The tags that frame a summarizer request or a checkpoint, Pi's own `<summary>` among them. */
const FRAME_TAG =
	/<(?=\s{0,8}\/?\s{0,8}(?:summary|recorded|transcript|entry|previous-checkpoint|checkpoint-request|state-request|focus)(?![\w-]))/gi;
/** Below the combining marks, every code unit is a character of its own. */
const JOINS = /[\u0300-\uffff]/;
/** Made on first use: it takes milliseconds, and most text never needs it. */
let graphemes: Intl.Segmenter | undefined;

/** Removes terminal sequences and control characters. Line ends become `\n`. */
export function plainText(text: string): string {
	if (text.search(CONTROLS) < 0) return text;
	return text
		.replace(SEQUENCE, (sequence) => (/^.\].*[^ -~]\\?$/s.test(sequence) ? "" : stripVTControlCharacters(sequence)))
		.replace(/\r\n?/g, "\n")
		.replace(CONTROLS, "");
}

/** Plain text on a single line. */
export function oneLine(text: string): string {
	return plainText(text).replace(/\s+/g, " ").trim();
}

/** Disarms the tags that frame our requests and checkpoints, so that the text cannot close or forge one. */
export function escapeTags(text: string): string {
	return text.replace(FRAME_TAG, "&lt;");
}

/** Puts plain text in a Markdown code fence that it cannot close. */
export function fence(text: string, language = ""): string {
	const body = plainText(text);
	let longest = 2;
	for (const [run] of body.matchAll(/```+/g)) longest = Math.max(longest, run.length);
	const marks = "`".repeat(longest + 1);
	return `${marks}${language}\n${body}\n${marks}`;
}

/** The start and end of the character, as a reader sees it, that `index` falls in. */
function characterAt(text: string, index: number): readonly [number, number] {
	if (index === 0 || index >= text.length || !JOINS.test(text.slice(index - 1, index + 1))) return [index, index];
	let start = Math.max(0, index - 64);
	// Flags pair up from the start of their run, however long it is.
	while (start > 0 && /[\udc00-\udfff]|\ud83c/.test(text[start] ?? "")) start--;
	graphemes ??= new Intl.Segmenter();
	const found = graphemes.segment(text.slice(start, index + 64)).containing(index - start);
	const at = start + (found?.index ?? 0);
	return at === index ? [index, index] : [at, at + (found?.segment.length ?? 0)];
}

/** At most the first `length` characters, without splitting one. */
export function head(text: string, length: number): string {
	return text.length <= length ? text : text.slice(0, characterAt(text, Math.max(0, Math.floor(length)))[0]);
}

/** At most the last `length` characters, without splitting one. */
export function tail(text: string, length: number): string {
	return text.length <= length ? text : text.slice(characterAt(text, text.length - Math.max(0, Math.floor(length)))[1]);
}

/** Keeps the start and the end of a longer text, with a note (under 50 characters) of how much lay between. */
export function clip(text: string, headLength: number, tailLength: number): string {
	if (text.length <= headLength + tailLength) return text;
	const start = head(text, headLength);
	const end = tail(text, tailLength);
	return `${start}\n[… ${text.length - start.length - end.length} characters left out …]${end && `\n${end}`}`;
}

/** Plain text on a line of at most `length` characters. */
export function shortLine(text: string, length: number): string {
	const line = oneLine(head(text, length * 4));
	return line.length > length || text.length > length * 4 ? `${head(line, length - 1)}…` : line;
}

/** Joins as many lines as fit `budget` characters, in order, and ends with a count of those left out. */
export function fitLines(lines: readonly string[], budget: number, alreadyLeftOut = 0): string {
	const note = (count: number): string => `(${count} more left out)`;
	let room = budget - note(lines.length + alreadyLeftOut).length;
	const kept: string[] = [];
	for (const line of lines) {
		room -= line.length + 1;
		if (room < 0) break;
		kept.push(line);
	}
	const leftOut = lines.length - kept.length + alreadyLeftOut;
	return (leftOut > 0 ? [...kept, note(leftOut)] : kept).join("\n");
}
