/** Orders candidate passages by how much of the query they hold, and how closely together. */
import type { PassageIndex, Term } from "./passage-index.ts";
import { type Entry, type Passage, passagesOf } from "./passages.ts";
import { fold, queryTerms } from "./terms.ts";

/** So many candidates are read closely, and as many again that have the query word for word. */
const SHORTLIST = 100;
/** That pattern is slow. */
const SEARCHED_FOR_DEFINITIONS = 500;
export const QUERY_CHARS = 500;
export const MOST_TERMS = 32;
/** What a line that gives a name its meaning or value gains over one that uses it, as a share of all the terms. */
const DEFINITION_SHARE = 0.3;
const BETWEEN_WORDS = "[\\s!-/:-@[-`{-~]{1,8}";

/** A query, prepared for reading passages with. */
export interface Query {
	/** The rarest first. */
	readonly terms: readonly Term[];
	/** The source of `phrase`, without its bounds. */
	readonly words: string;
	/** Its words in order, whole, with any short run of spaces or punctuation between them. */
	readonly phrase: RegExp;
	/** The phrase, where it is no part of a longer name or number. */
	readonly exact: RegExp;
	readonly definition: RegExp;
	readonly weight: number;
}

export interface Hit {
	readonly passage: Passage;
	readonly score: number;
	/** Where the best match lies in the passage. */
	readonly at: number;
}

export function queryOf(index: Pick<PassageIndex, "weigh">, text: string): Query {
	const all = queryTerms(text).map((term) => index.weigh(term));
	const terms = all.sort((a, b) => b.weight - a.weight).slice(0, MOST_TERMS);
	const words = (text.match(/[\p{L}\p{N}\p{M}]+/gu) ?? []).join(BETWEEN_WORDS);
	const name = `(?:${words}|${terms[0]?.text})`;
	const declared = `\\b(?:function|class|def|fn|func|const|let|var|type|interface|enum|struct) ${name}\\b`;
	return {
		terms,
		words,
		phrase: new RegExp(`(?<![a-z0-9])${words}(?![a-z0-9])`, "i"),
		exact: new RegExp(`(?<!\\w|\\d\\.)${words}(?!\\w|[.-]\\d)`, "i"),
		definition: new RegExp(`${declared}|^[ \\t"'+-]{0,20}${name}["']? ?[:=](?!=)`, "im"),
		weight: terms.reduce((sum, { weight }) => sum + weight, 0),
	};
}

function weightIn(folded: string, terms: readonly Term[]): number {
	return terms.reduce((sum, { text, weight }) => (folded.includes(text) ? sum + weight : sum), 0);
}

export function hitIn(passage: Passage, { terms, phrase, exact, definition, weight }: Query): Hit {
	const { text, part } = passage;
	const lines = text.split(/(?<=\n)/);
	const folded = fold(`${part.label}\n${text}`);
	const present = terms.filter((term) => folded.includes(term.text));
	const weights = lines.map((line) => {
		const own = weightIn(fold(line), present);
		return own && own + weight * (+phrase.test(line) + +exact.test(line) + +definition.test(line) * DEFINITION_SHARE);
	});
	const best = weights.indexOf(Math.max(...weights));
	const line = lines[best] ?? "";
	const inLine = phrase.exec(line)?.index ?? present.map((term) => fold(line).indexOf(term.text)).find((at) => at >= 0);
	// Nothing makes up for the whole query word for word.
	const score = weightIn(folded, present) + (weights[best] ?? 0) + (phrase.test(text) ? weight * 3 : 0);
	return { passage, score, at: lines.slice(0, best).join("").length + (inLine ?? 0) };
}

/** The first passages that match. */
function matching(passages: Iterable<Passage>, pattern: RegExp): Passage[] {
	return Iterator.from(passages)
		.filter(({ text }) => pattern.test(text))
		.take(SHORTLIST)
		.toArray();
}

/** Without an index: the newest passages that have the query word for word, or else one of its rare words. */
export function scan(entries: readonly Entry[], { words, phrase, terms }: Query): Passage[] {
	const rare = terms.filter(({ isRare }) => isRare).map(({ text }) => text);
	const any = new RegExp([words, ...rare].join("|"), "i");
	const likely = entries.filter(({ parts }) => parts.some(({ text }) => any.test(text))).reverse();
	return [phrase, any].flatMap((pattern) => matching(Iterator.from(likely).flatMap(passagesOf), pattern));
}

/** Best first, and newest among equals. `others` are candidates that the index does not have. */
export function rankedHits(index: PassageIndex, query: Query, others: readonly Passage[]): Hit[] {
	const candidates = index.candidates(query.terms.map(({ text }) => text));
	const exact = [query.exact, query.phrase].flatMap((pattern) => matching(candidates, pattern));
	const defining = matching(candidates.slice(0, SEARCHED_FOR_DEFINITIONS), query.definition);
	return [...new Set([...exact, ...defining, ...others, ...candidates.slice(0, SHORTLIST)])]
		.map((passage) => hitIn(passage, query))
		.sort((a, b) => b.score - a.score || b.passage.entry.timestamp - a.passage.entry.timestamp);
}
