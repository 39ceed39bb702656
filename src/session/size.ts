/** How large a context is, in tokens. */
import type { AssistantMessage } from "@earendil-works/pi-ai";
import { calculateContextTokens, estimateTokens, type ProjectedSessionEntry } from "@earendil-works/pi-coding-agent";
import { type AgentMessage, brokeOff } from "./messages.ts";

/** Pi's estimate, at four characters a token. */
export function estimatedTokens(messages: readonly AgentMessage[]): number {
	return messages.reduce((sum, message) => sum + estimateTokens(message), 0);
}

/** What the provider counted for the context up to and including this message; 0 if it is not a finished reply. */
export function reportedTokens(message: AgentMessage): number {
	if (message.role !== "assistant" || brokeOff(message)) return 0;
	return message.usage ? calculateContextTokens(message.usage) : 0;
}

/** The provider's last count, plus an estimate of what came after it. `before` is that of what precedes the entries. */
export function countedTokens(entries: readonly ProjectedSessionEntry[], before = 0): number {
	const first = entries[0]?.sourceEntry;
	// Replies that a compaction kept still carry the counts of the larger context before it.
	let stale = first?.type === "compaction";
	let counted = before;
	for (const { sourceEntry, messages } of entries) {
		if (sourceEntry.parentId === first?.id) stale = false;
		if (sourceEntry.type === "context_edit") counted = 0;
		for (const message of messages)
			counted = (stale ? 0 : reportedTokens(message)) || counted + estimateTokens(message);
	}
	return counted;
}

/** The larger of Pi's estimate and the provider's last count plus what came after it. */
export function contextTokens(context: readonly ProjectedSessionEntry[]): number {
	return Math.max(estimatedTokens(context.flatMap(({ messages }) => messages)), countedTokens(context));
}

/** The tokens of a request's input, as its reply reported them. */
export function inputTokensOf({ usage }: AssistantMessage): number {
	return usage.input + usage.cacheRead + usage.cacheWrite;
}
