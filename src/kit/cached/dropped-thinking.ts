/**
 * Older models keep the thinking of the turn in progress only. One more user message ends that turn, and the provider
 * takes the thinking out of the prompt, so its cache matches only up to where the thinking began. Most chat templates of open
 * reasoning models do the same.
 */
import type { AssistantMessage, Message } from "@earendil-works/pi-ai";
import { convertToLlm } from "@earendil-works/pi-coding-agent";
import type { ModelRequest } from "../../pipeline/run.ts";
import type { Body } from "../../providers/request-body.ts";
import type { ProviderRules } from "../../providers/rules.ts";
import { estimatedTokens, inputTokensOf } from "../../session/size.ts";
import type { SentRequest } from "./warm-request.ts";

const NOT_A_TOOL = "This is no tool's output. It is a request from Pi, the program that runs this conversation.";

function isThought(message: Message): message is AssistantMessage {
	return message.role === "assistant" && message.content.some(({ type }) => type === "thinking");
}

function turnInProgress(messages: readonly Message[]): Message[] {
	return messages.slice(messages.findLastIndex(({ role }) => role === "user") + 1);
}

/** Whether a user message after this request would make most of it miss the cache. */
export function losesCacheToThinking(
	{ messages, reply }: SentRequest,
	{ dropsThinking, cacheLookback = Infinity }: ProviderRules,
): boolean {
	if (!dropsThinking) return false;
	const turn = turnInProgress(convertToLlm([...messages]));
	const firstThought = turn.find(isThought);
	if (!firstThought) return false;

	const changed = turn.slice(turn.indexOf(firstThought));
	const blocks = changed.flatMap((message) =>
		message.role === "assistant" ? message.content.map(({ type }) => type) : message.role,
	);
	if (blocks.filter((type) => type !== "thinking").length >= cacheLookback) return true;
	return estimatedTokens(changed) > inputTokensOf(reply) / 2;
}

/** Whether the request's closing instruction follows a tool result, and ends a turn that has thinking. */
export function interruptsThinking({ model, context }: ModelRequest): boolean {
	const turn = turnInProgress(context.messages.slice(0, -1));
	return model.api === "openai-completions" && turn.at(-1)?.role === "toolResult" && turn.some(isThought);
}

function withInstructionAsResult(body: Body): Body {
	const messages = body.messages as readonly Body[];
	const [result, instruction] = messages.slice(-2);
	// Pi sends a result's images in a user message of their own, which has ended the turn already.
	if (result?.role !== "tool" || typeof instruction?.content !== "string") return body;
	return { ...body, messages: messages.with(-1, { ...result, content: `${NOT_A_TOOL}\n\n${instruction.content}` }) };
}

/**
 * Sends the instruction as a second result of the last tool call, so that a chat template sees the turn go on.
 * Only for local servers: hosted providers refuse two results for one call.
 */
export function withinTurn(request: ModelRequest): ModelRequest {
	const onPayload = async (payload: unknown): Promise<Body> =>
		withInstructionAsResult(((await request.options?.onPayload?.(payload, request.model)) ?? payload) as Body);
	return { ...request, options: { ...request.options, onPayload } };
}
