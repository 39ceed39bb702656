/** Rejects as soon as `signal` aborts, even if `work` ignores it. */
export function untilAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
	return new Promise((resolve, reject) => {
		const onAbort = (): void => reject(signal.reason);
		if (signal.aborted) onAbort();
		signal.addEventListener("abort", onAbort, { once: true });
		work.then(resolve, reject).finally(() => signal.removeEventListener("abort", onAbort));
	});
}

/** Times out one step. Waiting for a service of the run does not count: services have limits of their own. */
export class Watchdog {
	readonly signal: AbortSignal;
	readonly #controller = new AbortController();
	readonly #limitMs: number;
	#timer: NodeJS.Timeout | undefined;
	#excused = 0;

	constructor(limitMs: number, parent: AbortSignal) {
		this.#limitMs = limitMs;
		this.signal = AbortSignal.any([parent, this.#controller.signal]);
	}

	async watch<T>(step: () => T): Promise<Awaited<T>> {
		this.signal.throwIfAborted();
		const giveUp = (): void => {
			if (this.#excused === 0) this.#controller.abort(new Error(`timed out after ${this.#limitMs / 1000} s`));
		};
		this.#timer = setTimeout(giveUp, this.#limitMs);
		try {
			return await untilAborted(Promise.resolve(step()), this.signal);
		} finally {
			clearTimeout(this.#timer);
			this.#timer = undefined;
		}
	}

	async excuse<T>(service: Promise<T>): Promise<T> {
		this.#excused++;
		try {
			return await service;
		} finally {
			this.#excused--;
			this.#timer?.refresh();
		}
	}
}
