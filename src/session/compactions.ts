/** The compactions of a branch as the user thinks of them: `edit` and `redo` change one, and `undo` takes it back. */
import type { CompactionEntry, SessionEntry } from "@earendil-works/pi-coding-agent";
import { revisionOf, standingCheckpoints } from "./checkpoints.ts";

/** A compaction that has not been undone. */
export interface StandingCompaction {
	readonly entry: CompactionEntry;
	/** The entry that holds its checkpoint now, and how that came to be another. */
	readonly inForce: CompactionEntry;
	readonly revised?: "edited" | "written again";
}

/** Oldest first. */
export function standingCompactions(branch: readonly SessionEntry[]): StandingCompaction[] {
	const compactions: StandingCompaction[] = [];
	for (const { entry: inForce } of standingCheckpoints(branch)) {
		const kind = revisionOf(inForce);
		const entry = (kind && compactions.pop()?.entry) || inForce;
		compactions.push({ entry, inForce, revised: kind && (kind === "edit" ? "edited" : "written again") });
	}
	return compactions;
}
