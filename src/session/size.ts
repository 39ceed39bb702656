/** How large a context is, in tokens. */
import type { AssistantMessage } from "@earendil-works/pi-ai";
import { calculateContextTokens, estimateTokens, type ProjectedSessionEntry } from "@earendil-works/pi-coding-agent";
import type { AgentMessage } from "./messages.ts";

/** Pi's estimate, at four characters a token. */
export function estimatedTokens(messages: readonly AgentMessage[]): number {
	return messages.reduce((sum, message) => sum + estimateTokens(message), 0);
}

/** What the provider counted for the context up to and including this message; 0 if it is not a finished reply. */
export function reportedTokens(message: AgentMessage): number {
	if (message.role !== "assistant" || message.stopReason === "error" || message.stopReason === "aborted") return 0;
	return message.usage ? calculateContextTokens(message.usage) : 0;
}

/** The larger of Pi's estimate and the provider's last count plus what came after it. */
export function contextTokens(context: readonly ProjectedSessionEntry[]): number {
	const first = context[0]?.sourceEntry;
	// Replies that a compaction kept still carry the counts of the larger context before it.
	let stale = first?.type === "compaction";
	let estimated = 0;
	let reported = 0;
	for (const { sourceEntry, messages } of context) {
		if (sourceEntry.parentId === first?.id) stale = false;
		if (sourceEntry.type === "context_edit") reported = 0;
		for (const message of messages) {
			const tokens = estimateTokens(message);
			estimated += tokens;
			reported = (stale ? 0 : reportedTokens(message)) || reported + tokens;
		}
	}
	return Math.max(estimated, reported);
}

/** The tokens of a request's input, as its reply reported them. */
export function inputTokensOf({ usage }: AssistantMessage): number {
	return usage.input + usage.cacheRead + usage.cacheWrite;
}
