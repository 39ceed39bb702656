/** Finds the log in a summarizer's answer. */
import { plainText, scanLines } from "../../../src/index.ts";
import { isLoop } from "../../../src/kit/index.ts";

/** Within a sentence, either tag is only mentioned. */
const OPENS = /^(?:#{1,6} (?:7\. )?)?[ \t*`]{0,4}<log(?: [^<>\n]{0,80})?>(?!`[ ,.:]+\S)/i;
const CLOSING = /^[ \t*`]{0,4}<\/log>[*`]{0,3}|<\/log>[*`]{0,3}[ \t]{0,8}$/gim;
const LAST_SECTION = /^(?:#{1,6} |\*\*)6[.)]/;
/** Models put a heading over the log, or a fence around it. */
const LEAD_IN = /(?:\n+(?:#{1,6} (?:7\. )?log|```\w{0,10}|-{3}))+\s*$/i;

/** A snippet of XML in a section may have the tag too, but in a fence that more text follows, or before the last section. */
function openingIn(answer: string): number {
	let offset = 0;
	let first: number | undefined;
	let isPastSections = false;
	for (const { text, fenced } of scanLines(answer).lines) {
		isPastSections ||= !fenced && LAST_SECTION.test(text);
		if (!fenced && OPENS.test(text)) first ??= offset;
		if (!fenced && OPENS.test(text) && isPastSections) return offset;
		offset += text.length + 1;
	}
	return first ?? (/<\/log>\s{0,4}(?:```)?$/i.test(answer) ? answer.lastIndexOf("<log>") : -1);
}

/** Without repeated lines and further tags. Nothing is left of a log that loops in another way. */
function tidied(log: string): string {
	const lines = plainText(log)
		.replace(/^[ \t]{0,8}<\/?log>[ \t]{0,8}$/gim, "")
		.replace(/<(?=\/?log>)/gi, "&lt;")
		.split("\n");
	const kept = [...new Set(lines)].filter((line) => line.trim() && !isLoop(line)).join("\n");
	return isLoop(kept) ? "" : kept.trim();
}

export function splitLog(answer: string): { readonly text: string; readonly log: string } {
	const plain = answer.replaceAll("\r\n", "\n");
	const start = openingIn(plain);
	if (start < 0) return { text: answer, log: "" };
	const rest = plain.slice(start).replace(OPENS, "");
	// Unclosed, it ends before whatever else was asked for between tags.
	const closing = [...rest.matchAll(CLOSING)].at(-1) ?? /^(?=<(?!log>)[\w-]{1,40}>.*<\/)/m.exec(rest);
	const after = closing ? rest.slice(closing.index + closing[0].length).replace(/^\s*```$/, "") : "";
	const before = plain.slice(0, start).trimEnd();
	const leadIn = LEAD_IN.exec(before.slice(-60))?.[0] ?? "";
	// A closing fence belongs to the last section.
	const isOwn = !leadIn.includes("```") || scanLines(before).unclosed;
	const text = `${before.slice(0, isOwn && leadIn ? -leadIn.length : undefined)}\n${after}`;
	return { text: text.trim(), log: tidied(rest.slice(0, closing?.index)) };
}
