/** How large messages are before a provider has counted them, and what a reply says of that count. */
import type { AssistantMessage } from "@earendil-works/pi-ai";
import { calculateContextTokens, estimateTokens } from "@earendil-works/pi-coding-agent";
import { type AgentMessage, brokeOff, isSent, textOf } from "./messages.ts";

/** Chinese, Japanese, Korean and emoji, of which a token holds little more than one character. */
const WIDE = /[\u2e80-\uffff]+/g;

export function sum<T>(values: Iterable<T>, amountOf: (value: T) => number): number {
	let total = 0;
	for (const value of values) total += amountOf(value);
	return total;
}

/** Pi's estimate, at four characters a token. Given `SessionView.tokenRatio`, it is in the provider's tokens. */
export function estimatedTokens(messages: readonly AgentMessage[], tokenRatio = 1): number {
	return Math.round(sum(messages, estimateTokens) * tokenRatio);
}

/** The text of a message that every provider reads. Thinking is not part of it, since many drop that. */
export function readText(message: AgentMessage): string {
	if (!isSent(message) || brokeOff(message)) return "";
	if (message.role === "bashExecution") return message.command + message.output;
	if (message.role === "system") {
		const { sections = {}, toolsAdded } = message;
		return [textOf(message), ...Object.values(sections), toolsAdded && JSON.stringify(toolsAdded)].join("");
	}
	if (message.role !== "assistant") return textOf(message);
	let text = "";
	for (const block of message.content) {
		if (block.type === "text") text += block.text;
		else if (block.type === "toolCall") text += block.name + JSON.stringify(block.arguments);
	}
	return text;
}

/** The tokens that a text would have with a common tokenizer: Pi's estimate, with a wide character counted as three. */
export function weightOf(text: string): number {
	return Math.ceil((text.length + 2 * sum(text.match(WIDE) ?? [], ({ length }) => length)) / 4);
}

export function weightOfAll(messages: readonly AgentMessage[]): number {
	return sum(messages, (message) => weightOf(readText(message)));
}

/** The most tokens that a reply's thinking can take in a later request. */
export function thinkingIn(message: AgentMessage): number {
	const thinks = message.role === "assistant" && message.content.some(({ type }) => type === "thinking");
	return thinks ? message.usage?.output || 0 : 0;
}

/** What the provider counted for the context up to and including this message; 0 if it is not a finished reply. */
export function reportedTokens(message: AgentMessage): number {
	if (message.role !== "assistant" || brokeOff(message)) return 0;
	return message.usage ? calculateContextTokens(message.usage) : 0;
}

/** The tokens of a request's input, as its reply reported them. */
export function inputTokensOf({ usage }: AssistantMessage): number {
	return usage.input + usage.cacheRead + usage.cacheWrite;
}
