/**
 * Older models keep the thinking of the turn in progress only. One more user message ends that turn, and the provider
 * takes the thinking out of the prompt, so its cache matches only up to where the thinking began.
 */
import type { AssistantMessage, Message } from "@earendil-works/pi-ai";
import { convertToLlm } from "@earendil-works/pi-coding-agent";
import { estimatedTokens, inputTokensOf } from "../../session/size.ts";
import type { SentRequest } from "./warm-request.ts";

/** Before Opus 4.5, Sonnet 4.6 and Haiku 5. */
const OLDER_CLAUDE = /claude-(?:3|haiku-4|sonnet-4(?![-.][6-9])|opus-4(?![-.][5-9]))/;
/** Before GPT-5.6. */
const OLDER_GPT = /(?:^|\/)(?:o\d|gpt-5(?!\.[6-9]))/;
/** Anthropic looks for a cache entry this many blocks back from a marker, and no further. */
const LOOKBACK_BLOCKS = 20;

function isThought(message: Message): message is AssistantMessage {
	return message.role === "assistant" && message.content.some(({ type }) => type === "thinking");
}

/** Whether a user message after this request would make most of it miss the cache. */
export function losesCacheToThinking({ messages, reply }: SentRequest): boolean {
	const isClaude = OLDER_CLAUDE.test(reply.model);
	if (!isClaude && !OLDER_GPT.test(reply.model)) return false;
	const sent = convertToLlm([...messages]);
	const turn = sent.slice(sent.findLastIndex(({ role }) => role === "user") + 1);
	const firstThought = turn.find(isThought);
	if (!firstThought) return false;

	const changed = turn.slice(turn.indexOf(firstThought));
	const blocks = changed.flatMap((message) =>
		message.role === "assistant" ? message.content.map(({ type }) => type) : message.role,
	);
	if (isClaude && blocks.filter((type) => type !== "thinking").length >= LOOKBACK_BLOCKS) return true;
	return estimatedTokens(changed) > inputTokensOf(reply) / 2;
}
