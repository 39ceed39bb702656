/** Who said what. Pi stores an extension's text like the user's, and the user's answer to a question like tool output. */
import type { ToolCall } from "@earendil-works/pi-ai";
import type { ExtensionAPI, SessionEntry } from "@earendil-works/pi-coding-agent";
import type { Run } from "../../pipeline/run.ts";
import { type Item, itemsOf } from "../../session/items.ts";
import type { SpanMessage } from "../../session/messages.ts";
import { fieldsOf } from "../../text/fields.ts";
import { isAnswered, mayAsk, questionsIn, showsPerson } from "./answers.ts";

const SOURCE_ENTRY = "pi-compaction-source";
/** The `customType` of a notice that an extension sent as a user message. */
const SENT_BY_EXTENSION = "sent by an extension";

/** @inline */
interface Authorship {
	readonly questionTools: readonly string[];
	readonly extensionsRelayUser: boolean;
}

/** For `run.shared`. The `authorship` plugin provides the user's settings in place of these. */
export function authorship(): Authorship {
	return { questionTools: [], extensionsRelayUser: false };
}

/**
 * Call it just before Pi stores a user message that an extension sent, which has no entry id yet. The mark holds the
 * message's time, since after `/tree` another message can follow it.
 */
export function markSentByExtension(pi: ExtensionAPI, { timestamp }: { readonly timestamp: number }): void {
	pi.appendEntry(SOURCE_ENTRY, { v: 1, source: "extension", timestamp });
}

/** Call it before Pi stores the result of a call whose question a dialog has put to the user. */
export function markAnswered(pi: ExtensionAPI, toolCallId: string): void {
	pi.appendEntry(SOURCE_ENTRY, { v: 1, source: "user", toolCallId });
}

/** Several plugins ask about the branch of one snapshot. */
const markings = new WeakMap<readonly SessionEntry[], { length: number; ids: ReadonlySet<unknown> }>();

/** The ids of the entries that extensions sent, and of the calls and results that a dialog has answered. */
function markedIds(branch: readonly SessionEntry[]): ReadonlySet<unknown> {
	const known = markings.get(branch);
	if (known?.length === branch.length) return known.ids;
	const ids = new Set<unknown>();
	markings.set(branch, { length: branch.length, ids });
	const answered = new Set<unknown>();
	let markedAt: unknown;
	for (const entry of branch) {
		if (entry.type === "custom" && entry.customType === SOURCE_ENTRY) {
			const { timestamp, toolCallId } = fieldsOf(entry.data);
			if (toolCallId) answered.add(toolCallId);
			else markedAt = timestamp;
		} else if (entry.type === "message" && entry.message.role === "toolResult") {
			// Some servers use a call's id again.
			if (answered.delete(entry.message.toolCallId)) ids.add(entry.id).add(entry.message.toolCallId);
		} else if (entry.type === "message" && entry.message.role === "user") {
			if (markedAt !== undefined && entry.message.timestamp === markedAt) ids.add(entry.id);
			markedAt = undefined;
		}
	}
	return ids;
}

/** Gives an item its true kind: `user` for an answer, which keeps its `tool`, and `notice` for an extension's text. */
export function attribution(
	run: Pick<Run, "shared"> & { readonly session: Pick<Run["session"], "branch"> },
): (item: Item) => Item {
	const { questionTools, extensionsRelayUser } = run.shared(authorship);
	const marked = markedIds(run.session.branch);
	return (item) => {
		if (item.kind === "user" && !extensionsRelayUser && marked.has(item.entryId)) {
			return { ...item, kind: "notice", customType: SENT_BY_EXTENSION };
		}
		if (item.kind !== "result" || !isAnswered(item)) return item;
		const isAnswer = questionTools.includes(item.tool?.name ?? "") || marked.has(item.entryId) || showsPerson(item);
		return isAnswer ? { ...item, kind: "user" } : item;
	};
}

/** The user's messages and answers, and the notices that extensions sent in the user's role. */
export function userSideItems(messages: readonly SpanMessage[], run: Pick<Run, "session" | "shared">): Item[] {
	const { questionTools } = run.shared(authorship);
	// Taking every message apart would serialize the arguments of every call.
	const marked = markedIds(run.session.branch);
	let asking: ToolCall[] = [];
	const mayCount = ({ message }: SpanMessage): boolean => {
		if (message.role === "toolResult") return asking.some(({ id }) => id === message.toolCallId);
		if (message.role !== "assistant") return message.role === "user";
		asking = message.content
			.filter((block) => block.type === "toolCall")
			.filter(({ id, name, arguments: args }) => marked.has(id) || questionTools.includes(name) || mayAsk(name, args));
		return asking.length > 0;
	};
	return itemsOf(messages.filter(mayCount))
		.map(attribution(run))
		.filter(({ kind }) => kind === "user" || kind === "notice");
}

/** What the agent asked in a call of a question tool. */
export function questionOf({ tool }: Item): string {
	return questionsIn(tool?.arguments).join(" ");
}
