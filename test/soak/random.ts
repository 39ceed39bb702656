/** The same seed gives the same choices. How they interleave with Pi still depends on the machine. */
export class Random {
	#state: number;

	constructor(seed: number) {
		this.#state = Math.imul(seed, 0x9e3779b1);
	}

	/** From `low` to `high`, both included. */
	between(low: number, high: number): number {
		this.#state = (Math.imul(this.#state, 1664525) + 1013904223) >>> 0;
		return low + Math.floor((this.#state / 2 ** 32) * (high - low + 1));
	}

	/** A stream of its own: however much is drawn from it, this one's choices stay the same. */
	fork(): Random {
		return new Random(this.between(0, 2 ** 31));
	}

	percent(chance: number): boolean {
		return this.between(1, 100) <= chance;
	}

	pick<Item>(items: readonly Item[]): Item {
		return items[this.between(0, items.length - 1)];
	}

	/** One of the keys, each as often as its weight says. */
	weighted(weights: Record<string, number>): string {
		return this.pick(Object.entries(weights).flatMap(([name, weight]) => Array(weight).fill(name)));
	}
}
