/** Changes to a request that no provider would take as it is. Each gives the same result for the same start, to keep the cache. */
import { type AgentMessage, clip, estimatedTokens, formatCount } from "../../../src/index.ts";
import { brokeOff, isSent, replaceImages, withoutLargeArguments } from "../../../src/kit/index.ts";

const IMAGE_NOTE = "[An image was left out to keep the request within its limit on images.]";
/** Of the window, for each end of a message that does not fit. */
const END_SHARE = 0.1;
/** A shorter thought is not worth the risk that the model misses it. */
const LONG_THOUGHT_TOKENS = 8000;

/** Gets what the user is to be told. */
export type Tell = (message: string) => void;

export function imageCount(messages: readonly AgentMessage[]): number {
	let count = 0;
	for (const message of messages) {
		if ("content" in message && Array.isArray(message.content))
			for (const { type } of message.content) if (type === "image") count++;
	}
	return count;
}

/** Pi does not send a reply that failed. */
function sentCalls(message: AgentMessage): string[] {
	if (message.role !== "assistant" || brokeOff(message)) return [];
	return message.content.flatMap((block) => (block.type === "toolCall" ? [block.id] : []));
}

export function withoutOrphans(messages: readonly AgentMessage[], tell: Tell): AgentMessage[] {
	let open: string[] = [];
	return messages.filter((message) => {
		if (message.role !== "toolResult") {
			// Pi closes the open calls with results of its own.
			if (message.role !== "system" && isSent(message)) open = sentCalls(message);
			return true;
		}
		const at = open.indexOf(message.toolCallId);
		if (at >= 0) {
			open.splice(at, 1);
			return true;
		}
		tell("A tool result whose call is no longer in the context is left out of requests, since providers refuse it.");
		return false;
	});
}

/** Half of the limit goes at a time, since each change costs the cache. */
export function withinImageLimit(
	messages: readonly AgentMessage[],
	limit: number,
	tell: Tell,
): readonly AgentMessage[] {
	const excess = imageCount(messages) - limit;
	if (excess <= 0) return messages;
	const batch = Math.ceil(limit / 2);
	let left = Math.ceil(excess / batch) * batch;
	tell(`This model takes ${limit} images a request, so the oldest are left out of requests. The session keeps them.`);
	return messages.map((message) => replaceImages(message, IMAGE_NOTE, () => left-- > 0));
}

/** The size of what `withoutGiants` can shorten. */
export function cuttableTokens(message: AgentMessage): number {
	if (message.role === "system" || "summary" in message) return 0;
	if (message.role !== "assistant") return estimatedTokens([message]);
	if (sentCalls(message).length === 0) return 0;
	return estimatedTokens([{ ...message, content: message.content.filter(({ type }) => type === "toolCall") }]);
}

/** A compaction keeps the newest message whatever its size. */
export function withoutGiants(
	messages: readonly AgentMessage[],
	mostTokens: (message: AgentMessage) => number,
	window: number,
	tell: Tell,
): AgentMessage[] {
	const shortened = messages.map((message) => {
		const most = mostTokens(message);
		if (most === Infinity || message.role === "assistant") return message;
		const tokens = cuttableTokens(message);
		if (tokens <= most) return message;
		tell(
			`A message of ${formatCount(tokens)} tokens does not fit the window of ${formatCount(window)}. The model sees only its start and its end; the session keeps all of it.`,
		);
		return withTexts(message, (text) => {
			const chars = Math.max(200, (Math.min(window, most * 2) * END_SHARE * text.length) / tokens);
			return clip(text, chars, chars);
		});
	});
	return withoutLargeArguments(shortened, window * END_SHARE, (reply) => {
		const most = mostTokens(reply);
		if (most === Infinity || cuttableTokens(reply) <= most) return undefined;
		tell("A tool call does not fit the window. The model sees it without its large arguments; the session keeps them.");
		return "It does not fit the window.";
	});
}

/** A copy with each text changed. Calls, thinking, summaries and system messages stay. */
export function withTexts(message: AgentMessage, change: (text: string) => string): AgentMessage {
	if (message.role === "system" || "summary" in message) return message;
	if (message.role === "bashExecution") return { ...message, output: change(message.output) };
	const content =
		typeof message.content === "string"
			? change(message.content)
			: message.content.map((block) => (block.type === "text" ? { ...block, text: change(block.text) } : block));
	return { ...message, content } as AgentMessage;
}

/** For an answer that a compaction had to keep. Once the user has spoken again, no provider needs its thinking. */
export function withoutKeptThoughts(
	messages: readonly AgentMessage[],
	keepTokens: number,
	tell: Tell,
): readonly AgentMessage[] {
	const compactedAt = messages.find(({ role }) => role === "compactionSummary")?.timestamp;
	if (compactedAt === undefined) return messages;
	const lastPrompt = messages.findLastIndex(({ role }) => role === "user");
	return messages.map((message, at) => {
		if (message.role !== "assistant" || message.timestamp > compactedAt || at > lastPrompt) return message;
		// The Responses API ties a reply to its reasoning item.
		if (message.stopReason !== "stop" || message.api?.endsWith("responses")) return message;
		const content = message.content.filter(({ type }) => type !== "thinking");
		const thought = estimatedTokens([message]) - estimatedTokens([{ ...message, content }]);
		if (thought <= Math.max(keepTokens, LONG_THOUGHT_TOKENS) || content.length === 0) return message;
		tell(
			`A thought of ${formatCount(thought)} tokens from before the compaction is left out of requests. Its answer stays.`,
		);
		return { ...message, content };
	});
}
