/** `details.selfCompact`, which several plugins write a part of, and what else they agree on. */
import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import { Type } from "typebox";
import { storedDetails } from "../pipeline/record.ts";
import type { Run } from "../pipeline/run.ts";
import { latestIn } from "../session/checkpoints.ts";
import { attemptTimeoutOption } from "./summarizer.ts";

/** Names the requests that edit the project state, and the draft that is rendered from it. */
export const STATE_SOURCE = "project state";

/** The options of a summarizer that records its part here. */
export const answerOptions = Type.Object({
	maxAnswerTokens: Type.Integer({ default: 32_768, minimum: 1, description: "Also bounded by the model and window." }),
	attemptTimeoutMs: attemptTimeoutOption,
});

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

/** From our latest checkpoint that has one and was not undone, so that it outlives a compaction by Pi. */
export function latestLedger(branch: readonly SessionEntry[]): LedgerRecord | undefined {
	return latestIn(branch, ledgerOf);
}

/** Adds fields to `details.selfCompact`. `run.record` alone would replace those of other plugins. */
export function recordSelfCompact(run: Run, fields: object): void {
	run.record({ selfCompact: { v: 1, ...(run.recorded.selfCompact as object), ...fields } });
}
