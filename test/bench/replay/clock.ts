/** Time that passes as usual and can also jump, for Pi, the extension and the provider alike. */
import { withClock } from "../../../src/eval/repeatable.ts";

/** Shorter timers pace real work, and stay on real time. */
const LONG_TIMER_MS = 60_000;

export class SimulatedClock {
	#skippedMs = 0;
	#timers = new Map<unknown, { dueAt: number; fire(): void }>();

	get now(): number {
		return Math.floor(performance.timeOrigin + performance.now() + this.#skippedMs);
	}

	/** During `work`, `Date` and long timers follow this clock. */
	async run<Result>(work: () => Promise<Result>): Promise<Result> {
		const real = { setTimeout, clearTimeout };
		Object.assign(globalThis, {
			setTimeout: (callback, ms, ...args) => {
				if (!(ms >= LONG_TIMER_MS)) return real.setTimeout(callback, ms, ...args);
				const fire = () => {
					clearTimeout(timer);
					callback(...args);
				};
				const timer = real.setTimeout(fire, ms);
				this.#timers.set(timer, { dueAt: this.now + ms, fire });
				return timer;
			},
			clearTimeout: (timer) => {
				this.#timers.delete(timer);
				real.clearTimeout(timer);
			},
		});
		try {
			return await withClock(this, work);
		} finally {
			Object.assign(globalThis, real);
		}
	}

	/** Stops at each timer that falls due, and goes on once `settle` has waited for what the timer started. */
	async advance(ms: number, settle: () => Promise<void>): Promise<void> {
		const end = this.now + ms;
		for (;;) {
			const [next] = [...this.#timers.values()].filter(({ dueAt }) => dueAt <= end).sort((a, b) => a.dueAt - b.dueAt);
			this.#skippedMs += Math.max(0, (next?.dueAt ?? end) - this.now);
			if (!next) return;
			next.fire();
			await settle();
		}
	}
}
