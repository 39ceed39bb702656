/** Tool calls that a model wrote as text. In a sentence or a code fence, such a tag is only mentioned, and stays. */
import { scanLines } from "../text/markdown.ts";

const CALL = "(?:(?:tool|function)[_▁-]?(?:calls?|use|code|request)|invoke|function(?==)|python_tag)";
const LEAD = String.raw`[|｜]?(?:\w{1,12}[:_|｜])?`;
const OPENING = String.raw`(?:<${LEAD}${CALL}[^<>\n]{0,200}>|\[TOOL_(?:CALLS?|REQUEST)\]|(?:<\|start\|>assistant)?<\|channel\|>commentary to=)`;
const OPENS = new RegExp(String.raw`(?<=^ {0,3}|[.!?。] ?)${OPENING}(?! \p{L}|[.,:;)])`, "iu");
const CLOSES = new RegExp(String.raw`<\/${LEAD}(?:${CALL}|function)>|<[^<>\n]{0,40}(?:end[|｜]?|call\|)>`, "i");
const LOG_TAG = /^<\/?log>/;

export function withoutToolMarkup(text: string): string {
	const { lines } = scanLines(text);
	const lastClosing = lines.findLastIndex((line) => CLOSES.test(line.text));
	const lastHeading = lines.findLastIndex((line) => !line.fenced && /^#{1,6} /.test(line.text));
	const kept: string[] = [];
	let state: "answer" | "call" | "closed" = "answer";
	for (const [at, { text: line, fenced }] of lines.entries()) {
		if (LOG_TAG.test(line) || (state === "closed" && /^\s{0,12}[^<\s]/.test(line))) state = "answer";
		// A call that is never closed runs to the end, so one that a heading follows is no call.
		const start = fenced || (at > lastClosing && at < lastHeading) ? -1 : line.search(OPENS);
		if (state === "answer" && start !== 0) kept.push(start < 0 ? line : line.slice(0, start));
		if (start >= 0) state = "call";
		if (state === "call" && CLOSES.test(line)) state = "closed";
	}
	return kept.join("\n").trim();
}
