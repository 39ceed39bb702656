import type { Usage } from "@earendil-works/pi-ai";
import type { Draft } from "./data.ts";
import type { StageName } from "./hooks.ts";
import type { StateSlot, TraceStep } from "./record.ts";
import type { Failure, RunFactory } from "./run.ts";
import type { StepInfo } from "./taps.ts";

const AMOUNTS = ["input", "output", "cacheRead", "cacheWrite"] as const;
const NONE = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };

function roundMs(ms: number): number {
	return Math.round(ms * 10) / 10;
}

/** What a checkpoint would hold of the first half. Failures are left out, since they can quote a request. */
export type StoredJournal = Pick<Journal, "details" | "state" | "stages" | "usage" | "attempts" | "spentMs" | "steps">;

/** What one compaction accumulates over both of its halves. */
export class Journal {
	readonly details: Record<string, unknown> = {};
	readonly state: Record<string, StateSlot> = {};
	readonly shared = new Map<RunFactory<unknown>, unknown>();
	readonly changedBy: string[] = [];
	/** The drafts that `validate` made of whole answers, by their text. */
	readonly accepted = new Map<string, Draft>();
	readonly failures: Failure[] = [];
	readonly stages: Partial<Record<StageName, number>> = {};
	readonly usage: Usage = { ...NONE, totalTokens: 0, cost: { ...NONE, total: 0 } };
	attempts = 0;
	/** The time that earlier halves took. */
	spentMs = 0;
	readonly #steps = new Map<StepInfo, TraceStep>();

	get steps(): TraceStep[] {
		return [...this.#steps.values()];
	}

	/** A copy, since the second half goes on writing here. */
	stored(): StoredJournal {
		const { details, state, stages, usage, attempts, spentMs, steps } = this;
		return structuredClone({ details, state, stages, usage, attempts, spentMs, steps });
	}

	restore(stored: StoredJournal): void {
		const { details, state, stages, usage, attempts, spentMs, steps } = structuredClone(stored);
		const records = { details: { ...details }, state: { ...state }, stages: { ...stages } };
		Object.assign(this, records, { usage, attempts, spentMs });
		this.#steps.clear();
		for (const step of steps) this.#steps.set(step, step);
	}

	trace(info: StepInfo, ms: number, error?: string): void {
		const earlier = this.#steps.get(info) ?? { ...info, calls: 0, ms: 0 };
		this.#steps.set(info, {
			...earlier,
			calls: earlier.calls + 1,
			ms: roundMs(earlier.ms + ms),
			...(error && { error }),
		});
	}

	hasRun(info: StepInfo): boolean {
		return this.#steps.has(info);
	}

	time(stage: StageName, ms: number): void {
		this.stages[stage] = roundMs((this.stages[stage] ?? 0) + ms);
	}

	addUsage(usage: Usage): void {
		for (const amount of AMOUNTS) {
			this.usage[amount] += usage[amount];
			this.usage.cost[amount] += usage.cost[amount];
		}
		this.usage.totalTokens += usage.totalTokens;
		this.usage.cost.total += usage.cost.total;
	}
}
