/** Tells checkpoints that no model wrote from the others. */
import type { CompactionEntry, SessionEntry } from "@earendil-works/pi-coding-agent";
import type { Draft, Stretch } from "../../pipeline/data.ts";
import { storedDetails } from "../../pipeline/record.ts";
import type { Run } from "../../pipeline/run.ts";
import { fieldsOf } from "../../text/fields.ts";

/** The source of a draft that is extractive by choice. */
export const EXTRACTIVE = "extractive";
/** The source of one that stands in for a model's, because every attempt failed. */
export const STAND_IN = "extractive-fallback";

export function isExtractive(source: string | undefined): boolean {
	return source === EXTRACTIVE || source === STAND_IN;
}

export function isKnownDigest(stored: unknown): boolean {
	const { v, replies } = fieldsOf(stored);
	return (v === 1 || v === 2) && Array.isArray(replies);
}

/** What wrote a checkpoint of ours; nothing for any other entry, or for one whose digest is in a newer format. */
export function sourceOf(entry: SessionEntry | undefined): string | undefined {
	const details = storedDetails(entry);
	return !details?.extract || isKnownDigest(details.extract) ? details?.pipeline?.source : undefined;
}

/**
 * Writes the six sections without a model. `base` is the checkpoint that the span follows, if there is one. Most
 * sessions never need it, so it stays out of Pi's start-up.
 */
export async function extractiveDraft(
	stretches: readonly Stretch[],
	run: Run,
	base: CompactionEntry | undefined,
	source: typeof EXTRACTIVE | typeof STAND_IN,
): Promise<Draft> {
	return (await import("./draft.ts")).writeDraft(stretches, run, base, source);
}

/** Oldest first. */
export function checkpointsOf(branch: readonly SessionEntry[]): CompactionEntry[] {
	return branch.filter((entry) => entry.type === "compaction");
}
