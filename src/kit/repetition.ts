/** Recognises a model that got stuck and wrote the same thing over and over. */

/** A checkpoint has no use for so many copies in a row. */
const LOOP_COPIES = 12;
/** A rule under a table's head, or a few closing braces, are shorter. */
const LOOP_CHARS = 400;
const LONGEST_PERIOD = 8;
/** Characters but for those of fences and rules, then words, clauses and lines. */
const UNITS = [/[^\s\p{Pd}`~]/gu, /\S+/g, /[^\p{P}\n]+/gu, /.+/g];

function hasCycle(units: readonly string[]): boolean {
	for (let period = 1; period <= LONGEST_PERIOD; period++) {
		let count = 0;
		let chars = 0;
		for (let at = period; at < units.length; at++) {
			const unit = units[at] ?? "";
			if (unit !== units[at - period]) count = chars = 0;
			else if (++count >= period * (LOOP_COPIES - 1) && chars >= LOOP_CHARS) return true;
			else chars += unit.length;
		}
	}
	return false;
}

/** For a cycle that is too long to have come round many times, such as whole sections. */
function isMostlyCopies(text: string): boolean {
	const sentences = text.split(/(?<=[.!?。]) |\n/).map((sentence) => sentence.trim());
	const all = sentences.join("").length;
	const distinct = [...new Set(sentences)].join("").length;
	return all - distinct > LOOP_CHARS * 2 && distinct < all * 0.4;
}

/** The numbers of a list may count up while its items stay the same. */
export function isLoop(answer: string): boolean {
	const text = answer.replace(/^[ \t]{0,12}\d{1,5}[.)] /gm, "");
	return isMostlyCopies(text) || UNITS.some((unit) => hasCycle(text.match(unit) ?? []));
}
