/** Who said what. Pi stores an extension's text like the user's, and the user's answer to a question like tool output. */
import type { ExtensionAPI, SessionEntry } from "@earendil-works/pi-coding-agent";
import type { Run } from "../../pipeline/run.ts";
import { type Item, itemsOf } from "../../session/items.ts";
import type { SpanMessage } from "../../session/messages.ts";
import { fieldsOf, stringsIn } from "../../text/fields.ts";

const SOURCE_ENTRY = "pi-compaction-source";
/** The `customType` of a notice that an extension sent as a user message. */
const SENT_BY_EXTENSION = "sent by an extension";
const QUESTION_TOOLS = [
	...["question", "questionnaire", "ask", "ask_question", "ask_user", "ask_user_question", "AskUserQuestion"],
	...["interview", "request_user_input"],
];

/** @inline */
interface Authorship {
	readonly questionTools: readonly string[];
	readonly extensionsRelayUser: boolean;
}

/** For `run.shared`. The `authorship` plugin provides the user's settings in place of these. */
export function authorship(): Authorship {
	return { questionTools: QUESTION_TOOLS, extensionsRelayUser: false };
}

/**
 * Call it just before Pi stores a user message that an extension sent, which has no entry id yet. The mark holds the
 * message's time, since after `/tree` another message can follow it.
 */
export function markSentByExtension(pi: ExtensionAPI, { timestamp }: { readonly timestamp: number }): void {
	pi.appendEntry(SOURCE_ENTRY, { v: 1, source: "extension", timestamp });
}

function markedIds(branch: readonly SessionEntry[]): Set<string> {
	const ids = new Set<string>();
	let markedAt: unknown;
	for (const entry of branch) {
		if (entry.type === "custom" && entry.customType === SOURCE_ENTRY) {
			markedAt = fieldsOf(entry.data).timestamp;
		} else if (entry.type === "message" && entry.message.role === "user") {
			if (markedAt !== undefined && entry.message.timestamp === markedAt) ids.add(entry.id);
			markedAt = undefined;
		}
	}
	return ids;
}

/** A dialog that was dismissed, or could not be shown, is not reported as an error. */
function isAnswered({ failed, details }: Item): boolean {
	const { cancelled, answer, answers, response, responses } = fieldsOf(details);
	const isBlank = (given: unknown): boolean => given === null || (Array.isArray(given) && given.length === 0);
	return !failed && cancelled !== true && ![answer, answers, response, responses].some(isBlank);
}

/** Gives an item its true kind: `user` for an answer, which keeps its `tool`, and `notice` for an extension's text. */
export function attribution(run: Pick<Run, "session" | "shared">): (item: Item) => Item {
	const { questionTools, extensionsRelayUser } = run.shared(authorship);
	const marked = markedIds(extensionsRelayUser ? [] : run.session.branch);
	return (item) => {
		if (item.kind === "user" && marked.has(item.entryId)) {
			return { ...item, kind: "notice", customType: SENT_BY_EXTENSION };
		}
		const isAnswer = item.kind === "result" && questionTools.includes(item.tool?.name ?? "") && isAnswered(item);
		return isAnswer ? { ...item, kind: "user" } : item;
	};
}

/** The user's messages and answers, and the notices that extensions sent in the user's role. */
export function userSideItems(messages: readonly SpanMessage[], run: Pick<Run, "session" | "shared">): Item[] {
	const { questionTools } = run.shared(authorship);
	// Taking every message apart would serialize the arguments of every call.
	const mayCount = ({ message }: SpanMessage): boolean =>
		message.role === "assistant"
			? message.content.some((block) => block.type === "toolCall" && questionTools.includes(block.name))
			: message.role === "user" || (message.role === "toolResult" && questionTools.includes(message.toolName));
	return itemsOf(messages.filter(mayCount))
		.map(attribution(run))
		.filter(({ kind }) => kind === "user" || kind === "notice");
}

/** What the agent asked in a call of a question tool. */
export function questionOf({ tool }: Item): string {
	const asked = [...stringsIn(tool?.arguments)].filter(([key]) => key === "question" || key === "prompt");
	return asked.map(([, text]) => text).join(" ");
}
