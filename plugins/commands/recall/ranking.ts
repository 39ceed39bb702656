/** Orders candidate passages by how much of the query they hold, and how closely together. */

import { head, tail } from "../../../src/index.ts";
import type { PassageIndex, Term } from "./passage-index.ts";
import type { Passage } from "./passages.ts";
import { fold, queryTerms } from "./terms.ts";

/** So many candidates are read closely, and as many again that have the query word for word. */
const SHORTLIST = 100;
const MOST_TERMS = 32;
const EXCERPT_CHARS = 600;
const LEAD_CHARS = 200;

export interface Hit {
	readonly passage: Passage;
	readonly excerpt: string;
}

interface Scored {
	readonly passage: Passage;
	readonly score: number;
	readonly line: number;
}

/** The query's words in order, with any short run of spaces or punctuation between them. */
function phraseOf(query: string): RegExp {
	const words = query.match(/[\p{L}\p{N}\p{M}]+/gu) ?? [];
	return new RegExp(words.join("[\\s!-/:-@[-`{-~]{1,8}"), "i");
}

function weightIn(folded: string, terms: readonly Term[]): number {
	return terms.reduce((sum, { text, weight }) => (folded.includes(text) ? sum + weight : sum), 0);
}

function score(passage: Passage, terms: readonly Term[], phraseBonus: number): Scored {
	const folded = fold(passage.text);
	const present = terms.filter(({ text }) => folded.includes(text));
	const lines = folded.split("\n").map((line) => weightIn(line, present));
	const best = Math.max(...lines);
	const overall = weightIn(`${fold(passage.part.label)}\n${folded}`, terms);
	return { passage, score: overall + best + phraseBonus, line: lines.indexOf(best) };
}

/** The text around the phrase, or else around the rarest term of the best line. */
function excerptOf({ passage: { text }, line }: Scored, terms: readonly Term[], phrase: RegExp): string {
	const lines = text.split(/(?<=\n)/);
	const folded = fold(lines[line] ?? "");
	const inLine = terms.map((term) => folded.indexOf(term.text)).find((index) => index >= 0) ?? 0;
	const at = phrase.exec(text)?.index ?? lines.slice(0, line).join("").length + inLine;
	const start = text.length - tail(text, text.length - Math.max(0, at - LEAD_CHARS)).length;
	const lineStart = start === 0 ? 0 : text.indexOf("\n", start) + 1;
	const from = lineStart > start && lineStart <= at ? lineStart : start;
	const shown = head(text.slice(from), EXCERPT_CHARS);
	return `${from > 0 ? "…" : ""}${shown.trimEnd()}${from + shown.length < text.length ? "…" : ""}`;
}

/** Best first and newest among equals; one hit for an entry, and one for an excerpt that several entries have. */
export function* rankedHits(index: PassageIndex, query: string): Generator<Hit> {
	const terms = queryTerms(query)
		.map((text) => index.weigh(text))
		.sort((a, b) => b.weight - a.weight);
	if (terms.length === 0) return;
	const rarest = terms.slice(0, MOST_TERMS);
	const candidates = index.candidates(terms.map(({ text }) => text));
	const phrase = phraseOf(query);
	const exact = new Set<Passage>();
	for (const passage of candidates) {
		if (phrase.test(passage.text) && exact.add(passage).size === SHORTLIST) break;
	}
	const whole = rarest.reduce((sum, { weight }) => sum + weight, 0);
	const scored = [...new Set([...exact, ...candidates.slice(0, SHORTLIST)])]
		.map((passage) => score(passage, rarest, exact.has(passage) ? whole : 0))
		.sort((a, b) => b.score - a.score || b.passage.entry.timestamp - a.passage.entry.timestamp);

	const seen = new Set<unknown>();
	for (const candidate of scored) {
		const { passage } = candidate;
		if (seen.has(passage.entry)) continue;
		const excerpt = excerptOf(candidate, rarest, phrase);
		seen.add(passage.entry);
		if (!seen.has(excerpt)) yield { passage, excerpt };
		seen.add(excerpt);
	}
}
