/** Checkpoints that the user has edited, redone or undone. Each is one more compaction entry, since Pi uses only the newest. */
import type { CompactionEntry, SessionEntry } from "@earendil-works/pi-coding-agent";
import { fieldsOf } from "../text/fields.ts";

/** `details.revision.kind`. */
export type RevisionKind = "edit" | "redo" | "undo";

/** A checkpoint that has not been undone. */
export interface Standing {
	readonly entry: CompactionEntry;
	/** The checkpoint that its compaction built on. */
	readonly base: CompactionEntry | undefined;
}

export function revisionOf(entry: SessionEntry): RevisionKind | undefined {
	const { v, kind } = fieldsOf(entry.type === "compaction" && fieldsOf(entry.details).revision);
	return v === 1 ? (kind as RevisionKind) : undefined;
}

/** Oldest first. Each `undo` goes back to the one before. */
export function standingCheckpoints(branch: readonly SessionEntry[]): Standing[] {
	const standing: Standing[] = [];
	for (const entry of branch) {
		if (entry.type !== "compaction") continue;
		const [kind, latest] = [revisionOf(entry), standing.at(-1)];
		if (kind === "undo") standing.pop();
		else standing.push({ entry, base: kind ? latest?.base : latest?.entry });
	}
	return standing;
}

/** The branch as if nothing had been compacted since `base`. */
export function uncompactedSince(branch: readonly SessionEntry[], base: CompactionEntry | undefined): SessionEntry[] {
	const start = branch.findIndex(({ id }) => id === base?.id);
	return branch.map((entry, at) => {
		const { id, parentId, timestamp } = entry;
		return entry.type === "compaction" && at > start
			? { type: "custom", customType: "undone", id, parentId, timestamp }
			: entry;
	});
}
