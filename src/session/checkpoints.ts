/**
 * Which of a branch's checkpoints count. An `edit`, `redo` or `undo` is one more compaction entry, since Pi uses only the
 * newest, so the entries alone do not tell.
 */
import type { CompactionEntry, SessionEntry } from "@earendil-works/pi-coding-agent";
import { fieldsOf } from "../text/fields.ts";
import { entryProblem } from "./entry-shape.ts";

type Branch = readonly SessionEntry[];

/** The custom entry, never stored, that takes the place of a checkpoint in {@link uncompactedSince}. */
const SET_ASIDE = "set-aside";

/** The custom entry that a handoff's checkpoint cuts at. Its data is a {@link Handoff} with `v: 1`. */
export const HANDOFF_ENTRY = "pi-compaction-handoff";
/** A custom entry that holds what is left of an earlier session's entry, as `{ v: 1, entry }`, and has its id. */
export const INHERITED_ENTRY = "pi-compaction-inherited";

/** The session that handed its work off, and its last entry at that time. */
export interface Handoff {
	readonly file: string;
	readonly sessionId: string;
	readonly leafId: string;
}

export function handoffOf(entry: SessionEntry | undefined): Handoff | undefined {
	const data = fieldsOf(entry?.type === "custom" && entry.customType === HANDOFF_ENTRY && entry.data);
	const isWhole = [data.file, data.sessionId, data.leafId].every((field) => typeof field === "string");
	return data.v === 1 && isWhole ? (data as unknown as Handoff) : undefined;
}

/**
 * The branch with the earlier sessions' entries unwrapped, so that whatever is computed from a branch goes on after a
 * handoff. Pi sees only custom entries there: it neither shows them, nor counts them, nor lets `/tree` resume from them.
 */
export function withInherited(branch: Branch): SessionEntry[] {
	return branch.map((stored) => {
		if (stored.type !== "custom" || stored.customType !== INHERITED_ENTRY) return stored;
		const { id, parentId, timestamp, data } = stored;
		const entry = { ...fieldsOf(fieldsOf(data).entry), id, parentId, timestamp };
		return fieldsOf(data).v === 1 && !entryProblem(entry, 2) ? (entry as SessionEntry) : stored;
	});
}

/** `details.revision.kind`. */
export type RevisionKind = "edit" | "redo" | "undo";

/** A checkpoint that has not been undone. */
export interface Standing {
	readonly entry: CompactionEntry;
	/** The checkpoint that its compaction built on. */
	readonly base: CompactionEntry | undefined;
}

/** What the user changed in one passage of a checkpoint. `details.revision.corrections` lists them. */
export interface Correction {
	/** The id of the passage's section. For the written text, it is that of the section whose content it holds, if any. */
	readonly section?: string;
	/** Missing where the passage was a whole section, or the written text. */
	readonly key?: string;
	readonly was: string;
	readonly now: string;
}

export function revisionOf(entry: SessionEntry): RevisionKind | undefined {
	const { v, kind } = fieldsOf(entry.type === "compaction" && fieldsOf(entry.details).revision);
	return v === 1 ? (kind as RevisionKind) : undefined;
}

/** Oldest first. Each `undo` goes back to the one before. */
export function standingCheckpoints(branch: Branch): Standing[] {
	const standing: Standing[] = [];
	for (const entry of branch) {
		if (entry.type !== "compaction") continue;
		const [kind, latest] = [revisionOf(entry), standing.at(-1)];
		if (kind === "undo") standing.pop();
		else standing.push({ entry, base: kind ? latest?.base : latest?.entry });
	}
	return standing;
}

/** A compaction that has not been undone. */
export interface StandingCompaction {
	readonly entry: CompactionEntry;
	/** The entry that holds its checkpoint now, and how that came to be another. */
	readonly inForce: CompactionEntry;
	readonly revised?: "edited" | "written again";
}

/** Oldest first, as the user thinks of them: `edit` and `redo` change one, and `undo` takes it back. */
export function standingCompactions(branch: readonly SessionEntry[]): StandingCompaction[] {
	const compactions: StandingCompaction[] = [];
	for (const { entry: inForce } of standingCheckpoints(branch)) {
		const kind = revisionOf(inForce);
		const entry = (kind && compactions.pop()?.entry) || inForce;
		compactions.push({ entry, inForce, revised: kind && (kind === "edit" ? "edited" : "written again") });
	}
	return compactions;
}

/** The checkpoint in force and those that it was built on, oldest first: none that was undone, edited or redone. */
export function lineageOf(branch: Branch): CompactionEntry[] {
	return standingCompactions(branch).map(({ inForce }) => inForce);
}

/** What `read` finds in the latest checkpoint of the lineage that has it, so that it outlives a compaction by Pi. */
export function latestIn<T>(branch: Branch, read: (entry: CompactionEntry) => T | undefined): T | undefined {
	const entry = lineageOf(branch).findLast((one) => read(one) !== undefined);
	return entry && read(entry);
}

/** Those of every `edit` that was not undone, oldest first. `at` is the edit's place in the branch. */
export function correctionsOf(branch: Branch): (Correction & { readonly at: number })[] {
	const standing = new Set<SessionEntry>(standingCheckpoints(branch).map(({ entry }) => entry));
	const corrections: (Correction & { at: number })[] = [];
	for (const [at, entry] of branch.entries()) {
		const isSetAside = entry.type === "custom" && entry.customType === SET_ASIDE;
		if (!isSetAside && !standing.has(entry)) continue;
		const revision = fieldsOf(fieldsOf(isSetAside ? entry.data : (entry as CompactionEntry).details).revision);
		if (revision.v !== 1 || !Array.isArray(revision.corrections)) continue;
		for (const correction of revision.corrections as Correction[]) corrections.push({ ...correction, at });
	}
	return corrections;
}

/** The branch as if nothing had been compacted since `base`. The user's corrections still hold. */
export function uncompactedSince(branch: Branch, base: CompactionEntry | undefined): SessionEntry[] {
	const start = branch.findIndex(({ id }) => id === base?.id);
	const standing = new Set(standingCheckpoints(branch).map(({ entry }) => entry));
	return branch.map((entry, at) => {
		if (entry.type !== "compaction" || at <= start) return entry;
		const { id, parentId, timestamp, details } = entry;
		return { type: "custom", customType: SET_ASIDE, id, parentId, timestamp, data: standing.has(entry) && details };
	});
}
