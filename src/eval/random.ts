/** Draws that are the same on every machine for one seed. */
import { createHash } from "node:crypto";

export class Random {
	readonly #seed: number;
	#draws = 0;

	constructor(seed: number) {
		this.#seed = seed;
	}

	/** At most 64 hexadecimal digits. */
	hex(length: number): string {
		return createHash("sha256")
			.update(`${this.#seed}:${this.#draws++}`)
			.digest("hex")
			.slice(0, length);
	}

	below(limit: number): number {
		return Number.parseInt(this.hex(12), 16) % limit;
	}

	shuffled<T>(items: readonly T[]): T[] {
		const ranked = items.map((item) => ({ item, rank: this.below(2 ** 48) }));
		return ranked.sort((a, b) => a.rank - b.rank).map(({ item }) => item);
	}
}
