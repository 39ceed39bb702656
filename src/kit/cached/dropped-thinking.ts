/**
 * Older models keep the thinking of the turn in progress only. One more user message ends that turn, and the provider
 * takes the thinking out of the prompt, so its cache matches only up to where the thinking began.
 */
import type { AssistantMessage, Message } from "@earendil-works/pi-ai";
import { convertToLlm } from "@earendil-works/pi-coding-agent";
import type { ProviderRules } from "../../providers/rules.ts";
import { estimatedTokens, inputTokensOf } from "../../session/size.ts";
import type { SentRequest } from "./warm-request.ts";

function isThought(message: Message): message is AssistantMessage {
	return message.role === "assistant" && message.content.some(({ type }) => type === "thinking");
}

/** Whether a user message after this request would make most of it miss the cache. */
export function losesCacheToThinking(
	{ messages, reply }: SentRequest,
	{ dropsThinking, cacheLookback = Infinity }: ProviderRules,
): boolean {
	if (!dropsThinking) return false;
	const sent = convertToLlm([...messages]);
	const turn = sent.slice(sent.findLastIndex(({ role }) => role === "user") + 1);
	const firstThought = turn.find(isThought);
	if (!firstThought) return false;

	const changed = turn.slice(turn.indexOf(firstThought));
	const blocks = changed.flatMap((message) =>
		message.role === "assistant" ? message.content.map(({ type }) => type) : message.role,
	);
	if (blocks.filter((type) => type !== "thinking").length >= cacheLookback) return true;
	return estimatedTokens(changed) > inputTokensOf(reply) / 2;
}
