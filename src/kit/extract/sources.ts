/** Tells checkpoints that no model wrote from the others. */
import type { CompactionEntry, SessionEntry } from "@earendil-works/pi-coding-agent";
import type { Draft, Stretch } from "../../pipeline/data.ts";
import { storedDetails } from "../../pipeline/record.ts";
import type { Run } from "../../pipeline/run.ts";
import { lineageOf } from "../../session/checkpoints.ts";
import { fieldsOf } from "../../text/fields.ts";

/** Whether no model wrote a draft: by choice, or as a fallback that stands in when every attempt failed. */
export function isExtractive(source: string | undefined): boolean {
	return source === "extractive" || source === "extractive-fallback";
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

/** The checkpoint in force, or the one before the latest extractive stand-ins, of which it skips at most `standIns`. */
export function baseOf(branch: readonly SessionEntry[], standIns = 0): CompactionEntry | undefined {
	const lineage = lineageOf(branch);
	const lastProper = lineage.findLastIndex((entry) => sourceOf(entry) !== "extractive-fallback");
	return lineage[Math.max(lastProper, lineage.length - 1 - standIns)];
}

/**
 * Writes the six sections without a model. `base` is the checkpoint that the span follows, if there is one. Most
 * sessions never need it, so it stays out of Pi's start-up.
 */
export async function extractiveDraft(
	stretches: readonly Stretch[],
	run: Run,
	base: CompactionEntry | undefined,
	source: "extractive" | "extractive-fallback",
): Promise<Draft> {
	return (await import("./draft.ts")).writeDraft(stretches, run, base, source);
}
