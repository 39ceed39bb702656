/** The project state, and how a session stores it: each entry holds only the items that an update changed. */
import type { SessionEntry } from "@earendil-works/pi-coding-agent";

export const ENTRY_TYPE = "pi-compaction-state";
export const NOTE_KINDS = ["work", "decision", "fact"] as const;

/** An item that the model wrote. */
export interface Note {
	readonly id: string;
	readonly kind: (typeof NOTE_KINDS)[number];
	readonly text: string;
	readonly resolved?: true;
}

/**
 * A message of the user, by its entry id. It has no text of its own, so nothing but that message can be quoted for it.
 * `carried` is one that a fallback summary kept, and that the model has neither made a rule nor closed.
 */
export interface Pointer {
	readonly id: string;
	readonly kind: "rule" | "carried";
	readonly resolved?: true;
	readonly replacedBy?: string;
}

export type StateItem = Note | Pointer;

/** The data of one custom entry. */
export interface Change {
	readonly v: 1;
	/** The id of the last message that the state now accounts for. */
	readonly through?: string;
	/** The size that a review left. */
	readonly reviewedChars?: number;
	/** Each takes the place of the item with its id. */
	readonly items: readonly StateItem[];
}

export interface State extends Pick<Change, "through" | "reviewedChars"> {
	/** Resolved ones too, the most recently changed last. */
	readonly items: ReadonlyMap<string, StateItem>;
	/** The id of the latest entry that stores a change. */
	readonly entryId?: string;
}

export function isNote(item: StateItem): item is Note {
	return item.kind !== "rule" && item.kind !== "carried";
}

export function liveItems({ items }: State): StateItem[] {
	return [...items.values()].filter(({ resolved }) => !resolved);
}

function isItem(item: StateItem | null): boolean {
	return typeof item?.id === "string" && (!isNote(item) || typeof item.text === "string");
}

function changeIn(entry: SessionEntry): Change | undefined {
	const data = entry.type === "custom" && entry.customType === ENTRY_TYPE ? (entry.data as Change | null) : undefined;
	return data?.v === 1 && Array.isArray(data.items) && data.items.every(isItem) ? data : undefined;
}

/** The state after `changes`, which follow those that made `state`. */
export function withChanges(state: State, changes: readonly Change[]): State {
	const items = new Map(state.items);
	let { through, reviewedChars } = state;
	for (const change of changes) {
		through = change.through ?? through;
		reviewedChars = change.reviewedChars ?? reviewedChars;
		for (const item of change.items) {
			items.delete(item.id);
			items.set(item.id, item);
		}
	}
	return { ...state, items, through, reviewedChars };
}

/** Replayed from the branch on every use, so a fork or a move in the tree has the state of its own past. */
export function stateOf(branch: readonly SessionEntry[]): State {
	const changes = branch.flatMap((entry) => changeIn(entry) ?? []);
	return withChanges({ items: new Map(), entryId: branch.findLast(changeIn)?.id }, changes);
}
