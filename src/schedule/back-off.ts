const FIRST_PAUSE_MS = 30_000;
const LONGEST_PAUSE_MS = 10 * 60_000;

/** Pi retries a cancelled compaction before every turn. This spaces out the automatic retries. */
export class BackOff {
	#failures = 0;
	#until = 0;
	#circumstances = "";
	#cancelledInThisRun = false;

	/** A change of `circumstances`, such as another model or new settings, ends the pause. */
	isPaused(circumstances: string): boolean {
		return this.#cancelledInThisRun || (circumstances === this.#circumstances && Date.now() < this.#until);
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

	runEnded(): void {
		this.#cancelledInThisRun = false;
	}

	succeeded(): void {
		this.#failures = 0;
		this.#until = 0;
		this.#cancelledInThisRun = false;
	}
}
