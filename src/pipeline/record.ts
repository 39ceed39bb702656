/** What the pipeline stores in a compaction entry's `details`, and how to read it back. */

import type { Usage } from "@earendil-works/pi-ai";
import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import { latestIn } from "../session/checkpoints.ts";
import type { StageName } from "./hooks.ts";
import type { Reason } from "./run.ts";
import type { StepInfo } from "./taps.ts";

/** A plugin's stored state: JSON data, and the version of its format. */
export interface StateSlot {
	readonly v: number;
	readonly data: unknown;
}

/** One step in a trace. The time of a step includes that of the steps it called. */
export interface TraceStep extends StepInfo {
	readonly calls: number;
	readonly ms: number;
	readonly error?: string;
}

/** `details.pipeline`. */
export interface PipelineRecord {
	readonly v: 1;
	readonly preset: string;
	readonly reason: Reason;
	/** The strategy or rung that wrote the text. */
	readonly source: string;
	/** Pi's own `tokensBefore` is too low for a checkpoint that took effect one request before it was stored. */
	readonly tokensBefore: number;
	/** In the provider's tokens, as the session's counts show them. */
	readonly tokensAfter: number;
	readonly durationMs: number;
	/** How long the agent, or the user, was kept waiting. Missing before 0.3.0. */
	readonly waitedMs?: number;
	/** Of all attempts. Pi's totals already have it, from one usage entry per call. */
	readonly usage: Usage;
	readonly stages: Readonly<Partial<Record<StageName, number>>>;
	readonly trace: readonly TraceStep[];
	readonly state: Readonly<Record<string, StateSlot>>;
}

/** `details.layout`: where the parts of a checkpoint lie in its summary, as `[start, end]` offsets. */
export interface Layout {
	readonly v: 1;
	readonly text: readonly [number, number];
	readonly sections: readonly { readonly id: string; readonly at: readonly [number, number] }[];
}

/** The parts of `details` that every checkpoint of this package can have. */
export interface StoredDetails {
	readonly pipeline?: PipelineRecord;
	readonly layout?: Layout;
	readonly [field: string]: unknown;
}

/** The details of a compaction entry that this package wrote. One in a newer format counts as another extension's. */
export function storedDetails(entry: SessionEntry | undefined): StoredDetails | undefined {
	const details = entry?.type === "compaction" ? (entry.details as StoredDetails | null | undefined) : undefined;
	return details?.pipeline?.v === 1 && (details.layout?.v ?? 1) === 1 ? details : undefined;
}

/** The plugins' slots that the next checkpoint inherits. */
export function storedState(branch: readonly SessionEntry[]): Readonly<Record<string, StateSlot>> {
	return latestIn(branch, (entry) => storedDetails(entry)?.pipeline?.state) ?? {};
}
