/** Recognises a model that got stuck and wrote the same thing over and over. */

/** A checkpoint has no use for so many copies in a row. */
const LOOP_COPIES = 12;
/** A rule under a table's head, or a few closing braces, are shorter. */
const LOOP_CHARS = 400;
/** Lines that differ only in a number can be a true list of files, but not so many. */
const COUNTING_LINES = 150;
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

/** For a cycle that is too long to have come round many times. Items of a list may share a sentence, but not three. */
function isMostlyCopies(text: string): boolean {
	const sentences = text.split(/(?<=[.!?。]) |\n/).flatMap((sentence) => sentence.trim() || []);
	const seen = new Set<string>();
	let copied = 0;
	for (const [at, sentence] of sentences.entries()) {
		const passage = `${sentences[at - 2]}\n${sentences[at - 1]}\n${sentence}`;
		if (seen.has(passage)) copied += sentence.length;
		seen.add(passage);
	}
	return copied > LOOP_CHARS * 2 && copied > sentences.join("").length * 0.6;
}

function onlyCounts(text: string): boolean {
	let copies = 0;
	return text
		.replace(/\d+/g, "0")
		.split(/[\r\n]/)
		.filter(Boolean)
		.some((line, at, lines) => {
			copies = line === lines[at - 1] ? copies + 1 : 1;
			return copies >= COUNTING_LINES;
		});
}

/** The numbers of a list may count up while its items stay the same. */
export function isLoop(answer: string): boolean {
	const text = answer.replace(/^[ \t]{0,12}\d{1,5}[.)] /gm, "");
	return isMostlyCopies(text) || onlyCounts(text) || UNITS.some((unit) => hasCycle(text.match(unit) ?? []));
}
