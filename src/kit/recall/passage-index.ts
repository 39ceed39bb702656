/** Finds the passages that may answer a query, in a time that does not depend on how common its words are. */
import MiniSearch from "minisearch";
import type { Passage } from "./passages.ts";
import { isUnspaced, termsOf } from "./terms.ts";

/** The rarest terms of a query are looked up until they account for this many passages. */
const LOOKUP_BUDGET = 2500;
/** A term this rare may be the start of a longer one, such as a short commit hash. */
const PREFIX_BELOW_COUNT = 3;
const RARE_BELOW_COUNT = 20;
const SHORTEST_PREFIX = 4;

export interface Term {
	readonly text: string;
	/** Higher for a rarer term. */
	readonly weight: number;
	readonly isRare: boolean;
}

/** A passage is its own id. */
function fieldOf(passage: Passage, field: string): Passage | string {
	return field === "id" ? passage : `${passage.part.label}\n${passage.text}`;
}

export class PassageIndex extends MiniSearch<Passage> {
	constructor() {
		super({
			fields: ["text"],
			extractField: fieldOf,
			tokenize: termsOf,
			processTerm: (term) => term,
			autoVacuum: false,
		});
	}

	weigh(text: string): Term {
		const count = this.#count(text);
		return { text, weight: Math.log(1 + this.documentCount / (1 + count)), isRare: count < RARE_BELOW_COUNT };
	}

	/** Best first, by BM25 over the rarer terms. The common ones are left to the ranking that follows. */
	candidates(terms: readonly string[]): Passage[] {
		const chosen: string[] = [];
		let spent = 0;
		for (const term of terms.toSorted((a, b) => this.#count(a) - this.#count(b))) {
			if (spent > 0 && spent + this.#count(term) > LOOKUP_BUDGET) break;
			spent += this.#count(term);
			chosen.push(term);
		}
		const prefix = (term: string): boolean =>
			isUnspaced(term) ? term.length === 1 : term.length >= SHORTEST_PREFIX && this.#count(term) < PREFIX_BELOW_COUNT;
		return this.search("", { tokenize: () => chosen, prefix }).map(({ id }) => id);
	}

	/** The number of passages that have the term. */
	#count(term: string): number {
		return this._index.get(term)?.get(0)?.size ?? 0;
	}
}
