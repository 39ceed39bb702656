/** Some models refuse a user message that follows a tool result or another user message. */
import { type Api, type AssistantMessage, fauxAssistantMessage, type Model } from "@earendil-works/pi-ai";
import { type AgentMessage, brokeOff, isSent } from "../session/messages.ts";
import type { ProviderRules } from "./rules.ts";

function filler({ api, provider, id }: Model<Api>, timestamp: number): AssistantMessage {
	return { ...fauxAssistantMessage("Noted.", { timestamp }), api, provider, model: id };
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
		if (brokeOff(message) || message.role === "system" || !isSent(message)) return [message];
		const lacksReply = isReplyDue && !OTHER_ROLES.includes(message.role);
		isReplyDue = message.role !== "assistant";
		return lacksReply ? [filler(model, message.timestamp), message] : [message];
	});
}
