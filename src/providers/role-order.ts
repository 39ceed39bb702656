/** Some models refuse a user message that follows a tool result or another user message. */
import type { Api, AssistantMessage, Model } from "@earendil-works/pi-ai";
import { type AgentMessage, isSent } from "../session/messages.ts";
import type { ProviderRules } from "./rules.ts";

const NO_COST = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };

function filler({ api, provider, id }: Model<Api>, timestamp: number): AssistantMessage {
	const usage = { ...NO_COST, totalTokens: 0, cost: { ...NO_COST, total: 0 } };
	const content = [{ type: "text", text: "Noted." } as const];
	return { role: "assistant", content, api, provider, model: id, usage, stopReason: "stop", timestamp };
}

/** Pi sends all but these as the user's. */
const OTHER_ROLES = ["system", "assistant", "toolResult"];

/** `messages`, which go after `preceding`, with a short reply wherever `model` demands one. */
export function inRoleOrder<T extends AgentMessage>(
	messages: readonly T[],
	model: Model<Api>,
	rules: ProviderRules,
	preceding?: AgentMessage,
): (T | AssistantMessage)[] {
	if (!rules.alternatingRoles) return [...messages];
	let isReplyDue = !!preceding && preceding.role !== "assistant" && preceding.role !== "system";
	return messages.flatMap((message) => {
		const hasFailed = message.role === "assistant" && ["error", "aborted"].includes(message.stopReason);
		if (hasFailed || message.role === "system" || !isSent(message)) return [message];
		const lacksReply = isReplyDue && !OTHER_ROLES.includes(message.role);
		isReplyDue = message.role !== "assistant";
		return lacksReply ? [filler(model, message.timestamp), message] : [message];
	});
}
