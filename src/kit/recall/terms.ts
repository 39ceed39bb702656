/** Splits text into the terms that are indexed and searched for. */

/** A longer word is a hash or encoded data, and its start identifies it. */
const LONGEST_TERM = 64;
const CJK = "\\p{sc=Han}\\p{sc=Hangul}\\p{sc=Hiragana}\\p{sc=Katakana}ー";
/** Scripts that put no spaces between words, or attach particles to them. */
const UNSPACED = `[${CJK}\\p{sc=Thai}\\p{sc=Lao}\\p{sc=Khmer}\\p{sc=Myanmar}]`;
const WORD = new RegExp(`(${UNSPACED}+)|[[\\p{L}\\p{N}\\p{M}_]--${UNSPACED}]+`, "gv");
const IS_UNSPACED = new RegExp(`^${UNSPACED}`, "v");
const PART_BOUNDARY = /_+|(?<=[\p{Ll}\p{N}])(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll})/u;

/** Text as it is compared: without case, and the same however its characters are composed. */
export function fold(text: string): string {
	return text.normalize("NFKC").toLowerCase();
}

export function isUnspaced(term: string): boolean {
	return IS_UNSPACED.test(term);
}

/**
 * Each word, and the parts of `camelCase` and `snake_case` names. Unspaced text gives every pair of neighbouring
 * characters and the last one alone, so that any character starts a term.
 */
export function termsOf(text: string): string[] {
	const terms: string[] = [];
	for (const [word, unspaced] of text.normalize("NFKC").matchAll(WORD)) {
		if (unspaced) {
			const characters = [...unspaced];
			for (const [index, character] of characters.entries()) terms.push(character + (characters[index + 1] ?? ""));
			continue;
		}
		const lower = word.toLowerCase();
		terms.push(lower.slice(0, LONGEST_TERM));
		if (word.length > LONGEST_TERM || (lower === word && !word.includes("_"))) continue;
		const parts = word.split(PART_BOUNDARY);
		if (parts.length > 1) for (const part of parts) if (part.length > 1) terms.push(part.toLowerCase());
	}
	return terms;
}

/** The distinct terms of a query. A lone character adds nothing to the pair that ends with it. */
export function queryTerms(query: string): string[] {
	const terms = termsOf(query);
	const isImplied = (term: string, before = ""): boolean =>
		isUnspaced(term) && before !== term && before.endsWith(term);
	return [...new Set(terms.filter((term, index) => !isImplied(term, terms[index - 1])))];
}
