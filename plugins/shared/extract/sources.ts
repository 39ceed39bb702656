/** Tells checkpoints that no model wrote from the others. */
import type { CompactionEntry, SessionEntry } from "@earendil-works/pi-coding-agent";
import { storedDetails } from "../../../src/index.ts";

/** The source of a draft that is extractive by choice. */
export const EXTRACTIVE = "extractive";
/** The source of one that stands in for a model's, because every attempt failed. */
export const STAND_IN = "extractive-fallback";

export function isExtractive(source: string | undefined): boolean {
	return source === EXTRACTIVE || source === STAND_IN;
}

/** What wrote a checkpoint of ours; nothing for any other entry. */
export function sourceOf(entry: SessionEntry | undefined): string | undefined {
	return storedDetails(entry)?.pipeline?.source;
}

/** Oldest first. */
export function checkpointsOf(branch: readonly SessionEntry[]): CompactionEntry[] {
	return branch.filter((entry) => entry.type === "compaction");
}
