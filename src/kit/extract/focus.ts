/** Answers `/compact <instructions>` without a model: it quotes the lines that share words with them. */

import type { Item } from "../../session/items.ts";
import { head, oneLine, shortLine } from "../../text/plain-text.ts";
import { labelled } from "../user-words/ledger.ts";
import { list } from "./sections.ts";

const FILLER = new Set(
	"the and for with about that this from all any only keep focus remember preserve please details everything especially what".split(
		" ",
	),
);
const SPEAKERS: Partial<Record<Item["kind"], string>> = { assistant: "agent", result: "output", shell: "output" };
const MOST_TERMS = 24;
const MOST_LINES = 15;

function termsOf(instructions: string): string[] {
	const words = [...new Intl.Segmenter(undefined, { granularity: "word" }).segment(instructions.toLowerCase())]
		.filter(({ isWordLike, segment }) => isWordLike && Buffer.byteLength(segment) > 2 && !FILLER.has(segment))
		.map(({ segment }) => segment);
	return [...new Set(words)].slice(0, MOST_TERMS);
}

/** A rare word counts for more than one that is on every other line. */
function bestLines(items: readonly Item[], terms: readonly string[]): string[] {
	const hits = new Map<string, { item: Item; found: string[] }>();
	for (const item of items) {
		for (const line of SPEAKERS[item.kind] ? item.text.split("\n") : []) {
			const lower = line.toLowerCase();
			const found = terms.filter((term) => lower.includes(term));
			if (found[0] === undefined) continue;
			const start = head(line, Math.max(0, line.length > 240 ? lower.indexOf(found[0]) - 80 : 0)).length;
			hits.set(shortLine(`${start > 0 ? "…" : ""}${line.slice(start)}`, 240), { item, found });
		}
	}
	const lineCounts = new Map<string, number>();
	for (const { found } of hits.values())
		for (const term of found) lineCounts.set(term, (lineCounts.get(term) ?? 0) + 1);
	const scored = [...hits].map(([line, { item, found }]) => ({
		text: `- ${SPEAKERS[item.kind]}, entry ${item.entryId}: ${JSON.stringify(line)}`,
		score:
			found.reduce((sum, term) => sum + Math.log(1 + hits.size / (lineCounts.get(term) ?? 1)), 0) *
			(item.kind === "assistant" ? 1.5 : 1),
	}));
	return scored
		.sort((a, b) => a.score - b.score)
		.slice(-MOST_LINES)
		.map(({ text }) => text);
}

/** The instructions and the lines that match them best. Empty without instructions. */
export function focus(instructions: string | undefined, items: readonly Item[], budget: number): string {
	if (!instructions || !oneLine(instructions)) return "";
	const text = shortLine(instructions, Math.max(200, budget / 2));
	const request = labelled("[The user's focus for this checkpoint]", text);
	const lines = bestLines(items, termsOf(text)).map((line) => [line]);
	const matches = list("Lines that mention it, best last:", lines, budget - request.length);
	return `${request}\n${matches || "No line of the agent or its tools mentions it."}`;
}
