/** A growing list that a test can wait on. */
export class Log<Item> {
	readonly items: Item[] = [];
	#changed = Promise.withResolvers<void>();
	#ended: Error | undefined;

	add(item: Item): void {
		this.items.push(item);
		this.#wake();
	}

	/** Nothing more will come: whoever still waits gets this error. */
	end(reason: Error): void {
		this.#ended = reason;
		this.#wake();
	}

	/** The first matching item at or after `from`. `matches` sees each item once, in order. */
	async waitFor(matches: (item: Item) => boolean, from = 0): Promise<Item> {
		for (let index = from; ; index++) {
			while (index >= this.items.length) {
				if (this.#ended) throw this.#ended;
				await this.#changed.promise;
			}
			if (matches(this.items[index])) return this.items[index];
		}
	}

	#wake(): void {
		this.#changed.resolve();
		this.#changed = Promise.withResolvers();
	}
}
