/** Finds any of thousands of strings in one pass. A regular expression would try each of them at every place. */
import { MASK } from "./secrets.ts";

/** `password: postgres` must not take that word out of the whole transcript. */
const COMMON_VALUE = /^(?:.{0,5}|\p{Ll}{0,9})$/su;
/** Shorter strings are not searched for. */
const PREFIX_CHARS = 4;

function hashAt(text: string, at: number): number {
	let hash = 0;
	for (let offset = 0; offset < PREFIX_CHARS; offset++) hash = (hash * 31 + text.charCodeAt(at + offset)) & 0xffff;
	return hash;
}

class Literals {
	readonly #strings = new Set<string>();
	/** By the hash of a string's start. */
	readonly #lengths: (Set<number> | undefined)[] = new Array(0x10000);

	constructor(strings: Iterable<string>) {
		for (const string of strings) {
			if (string.length < PREFIX_CHARS) continue;
			this.#strings.add(string);
			const hash = hashAt(string, 0);
			this.#lengths[hash] = (this.#lengths[hash] ?? new Set<number>()).add(string.length);
		}
	}

	/** Strings that overlap are replaced as one. */
	replaceIn(text: string, replacement: string): string {
		if (this.#strings.size === 0) return text;
		let replaced = "";
		let done = 0;
		for (let at = 0; at + PREFIX_CHARS <= text.length; at++) {
			const lengths = this.#lengths[hashAt(text, at)];
			if (!lengths) continue;
			for (const length of lengths) {
				if (at + length <= done || !this.#strings.has(text.slice(at, at + length))) continue;
				if (at >= done) replaced += text.slice(done, at) + replacement;
				done = at + length;
			}
		}
		return replaced + text.slice(done);
	}
}

/** Whether a secret is unusual enough to be known without its surroundings. */
export function isDistinctive(secret: string): boolean {
	return !COMMON_VALUE.test(secret);
}

/** Gives a text with the values masked wherever they stand. */
export function maskerOf(values: Iterable<string>): (text: string) => string {
	const literals = new Literals(values);
	return (text) => literals.replaceIn(text, MASK);
}
