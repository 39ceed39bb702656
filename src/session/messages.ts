/** Reads the messages of a session as the model is allowed to see them. */
import {
	buildSessionProjection,
	type ContextEditEntry,
	type ExtensionContext,
	type ProjectedSessionEntry,
	type SessionEntry,
	sessionEntryToContextMessages,
} from "@earendil-works/pi-coding-agent";
import { type AgentMessage, applyEdit, isSent, type SpanMessage } from "./message.ts";
import type { SessionView } from "./view.ts";

export { type AgentMessage, brokeOff, isSent, type SpanMessage, textOf } from "./message.ts";

function isConversation(message: AgentMessage): boolean {
	return isSent(message) && message.role !== "system" && message.role !== "compactionSummary";
}

/** The conversation in some entries of {@link SessionView.context}. */
export function conversationOf(entries: readonly ProjectedSessionEntry[]): SpanMessage[] {
	// Several plugins run this over the whole history, where `flatMap` is measurably slower.
	const conversation: SpanMessage[] = [];
	for (const { sourceEntry, messages } of entries) {
		for (const message of messages)
			if (isConversation(message)) conversation.push({ entryId: sourceEntry.id, message });
	}
	return conversation;
}

/** Every entry with the messages that it holds once context edits are applied. */
export function projectionOf(branch: readonly SessionEntry[]): ProjectedSessionEntry[] {
	const edits = new Map<string, ContextEditEntry["replacement"]>();
	for (const entry of branch) if (entry.type === "context_edit") edits.set(entry.targetId, entry.replacement);
	return branch.map((sourceEntry) => {
		const edit = edits.get(sourceEntry.id);
		const messages = edit === null ? [] : sessionEntryToContextMessages(sourceEntry);
		return { sourceEntry, messages: edit ? messages.map((message) => applyEdit(message, edit)) : messages };
	});
}

/** Several plugins read the history of one snapshot. */
const histories = new WeakMap<readonly SessionEntry[], readonly SpanMessage[]>();

/** The conversation of the whole branch, compacted parts too, with context edits applied; up to an entry if given. */
export function historyOf(
	{ branch }: { readonly branch: readonly SessionEntry[] },
	beforeEntryId?: string,
): SpanMessage[] {
	const history = histories.get(branch) ?? conversationOf(projectionOf(branch));
	histories.set(branch, history);
	const end = beforeEntryId === undefined ? -1 : branch.findLastIndex(({ id }) => id === beforeEntryId);
	const later = new Set(end < 0 ? [] : branch.slice(end).map(({ id }) => id));
	return history.slice(0, history.findLastIndex(({ entryId }) => !later.has(entryId)) + 1);
}

/** The branch from its last entry back, for a walk that soon ends. `getBranch` copies all of it. */
export function* newestFirst(
	sessions: ExtensionContext["sessionManager"],
	last = sessions.getLeafEntry(),
): Generator<SessionEntry> {
	let entry = last;
	while (entry) {
		yield entry;
		entry = entry.parentId ? sessions.getEntry(entry.parentId) : undefined;
	}
}

/** What the model sees now. */
export function contextOf(sessions: ExtensionContext["sessionManager"]): ProjectedSessionEntry[] {
	return contextIn(newestFirst(sessions));
}

/** The context at the end of a branch. Pi's own projection would walk all of the compacted history three times. */
export function contextIn(reversedBranch: Iterable<SessionEntry>): ProjectedSessionEntry[] {
	const entries: SessionEntry[] = [];
	let cut: string | undefined;
	for (const entry of reversedBranch) {
		entries.push(entry);
		if (entry.type === "compaction") cut ??= entry.firstKeptEntryId;
		if (entry.id === cut) break;
	}
	return buildSessionProjection(entries.reverse()).entries;
}
