/** `details.selfCompact`, which several plugins write a part of, and what else they agree on. */
import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import { Type } from "typebox";
import type { Hooks } from "../pipeline/hooks.ts";
import { storedDetails } from "../pipeline/record.ts";
import type { Run, Trigger } from "../pipeline/run.ts";
import { attemptTimeoutOption } from "./summarizer.ts";

/** Names the requests that edit the project state, and the draft that is rendered from it. */
export const STATE_SOURCE = "project state";

/** The options of a summarizer that records its part here. */
export const answerOptions = Type.Object({
	maxAnswerTokens: Type.Integer({ default: 32_768, minimum: 1, description: "Also bounded by the model and window." }),
	attemptTimeoutMs: attemptTimeoutOption,
});

/** The lower of a plugin's own limit and the user's `maxSummaryTokens`. */
export function answerLimit(maxAnswerTokens: number, { settings }: Run): number {
	return Math.min(maxAnswerTokens, settings.maxSummaryTokens ?? Infinity);
}

/** `details.selfCompact.ledger`. */
export interface LedgerRecord {
	readonly messages: number;
	readonly characters: number;
	readonly leftOut: number;
	/** Who chose: the summarizer, nobody, or the project state, which holds the rules itself. */
	readonly selected: "model" | "all" | "state";
	readonly kept: readonly string[];
	/** Of this and all earlier compactions on the branch. */
	readonly dropped: readonly string[];
}

function ledgerOf(entry: SessionEntry | undefined): LedgerRecord | undefined {
	const { v, ledger } = (storedDetails(entry)?.selfCompact ?? {}) as { v?: number; ledger?: LedgerRecord };
	return v === 1 && Array.isArray(ledger?.kept) && Array.isArray(ledger.dropped) ? ledger : undefined;
}

/** From our latest checkpoint that has one, so that it outlives a compaction by Pi. */
export function latestLedger(branch: readonly SessionEntry[]): LedgerRecord | undefined {
	return ledgerOf(branch.findLast(ledgerOf));
}

/** Gives a function that adds fields to `details.selfCompact`. `run.record` would replace those of other plugins. */
export function selfCompactRecorder(hooks: Hooks): (run: Run, fields: object) => void {
	const recorded = new WeakMap<Trigger, object>();
	hooks.commit.tap((checkpoint, { trigger }) => {
		const fields = recorded.get(trigger);
		const selfCompact = { v: 1, ...(checkpoint.details.selfCompact as object | undefined), ...fields };
		return fields && { ...checkpoint, details: { ...checkpoint.details, selfCompact } };
	});
	return ({ trigger }, fields) => void recorded.set(trigger, fields);
}
