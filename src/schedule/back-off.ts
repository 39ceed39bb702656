const FIRST_PAUSE_MS = 30_000;
const LONGEST_PAUSE_MS = 10 * 60_000;
/** After a setback, the context must grow by this much, doubled each time. */
const SETBACK_TOKENS = 8000;

/** Pi retries a cancelled compaction before every turn, and a trigger would too. This spaces out all automatic tries. */
export class BackOff {
	#failures = 0;
	#until = 0;
	#circumstances = "";
	#cancelledInThisRun = false;
	readonly #setbacks = new Map<"prepare" | "compact", { count: number; untilTokens: number }>();

	/** A change of `circumstances`, such as another model or new settings, ends the pause. */
	isPaused(circumstances: () => string): boolean {
		return this.#cancelledInThisRun || (Date.now() < this.#until && circumstances() === this.#circumstances);
	}

	/** Returns the length of the pause in milliseconds. */
	failed(circumstances: string): number {
		if (circumstances !== this.#circumstances) this.#failures = 0;
		const pause = Math.min(LONGEST_PAUSE_MS, FIRST_PAUSE_MS * 2 ** this.#failures++);
		this.#circumstances = circumstances;
		this.#until = Date.now() + pause;
		return pause;
	}

	/** The user pressed Escape; asking again at the very next turn would ignore them. */
	cancelled(): void {
		this.#cancelledInThisRun = true;
	}

	/** For a draft that failed or went stale, or a compaction that was vetoed. Pi's own threshold is still answered. */
	setBack(what: "prepare" | "compact", tokens: number): void {
		const count = this.#setbacks.get(what)?.count ?? 0;
		this.#setbacks.set(what, { count: count + 1, untilTokens: tokens + SETBACK_TOKENS * 2 ** count });
	}

	defers(what: "prepare" | "compact", tokens: number): boolean {
		return tokens < (this.#setbacks.get(what)?.untilTokens ?? 0);
	}

	/** A compaction or a move in the tree has made earlier sizes meaningless. */
	contextReplaced(): void {
		this.#setbacks.clear();
	}

	runEnded(): void {
		this.#setbacks.delete("compact");
		this.#cancelledInThisRun = false;
	}

	succeeded(): void {
		this.#failures = 0;
		this.#until = 0;
		this.#cancelledInThisRun = false;
	}
}
