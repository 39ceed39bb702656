/** Some models refuse a user message that follows a tool result or another user message. */
import type { Api, AssistantMessage, Message, Model } from "@earendil-works/pi-ai";
import type { ProviderRules } from "./rules.ts";

const NO_COST = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };

function filler({ api, provider, id }: Model<Api>, timestamp: number): AssistantMessage {
	const usage = { ...NO_COST, totalTokens: 0, cost: { ...NO_COST, total: 0 } };
	const content = [{ type: "text", text: "Noted." } as const];
	return { role: "assistant", content, api, provider, model: id, usage, stopReason: "stop", timestamp };
}

/** `messages`, which go after `preceding`, with a short reply wherever `model` demands one. */
export function inRoleOrder(
	messages: readonly Message[],
	model: Model<Api>,
	rules: ProviderRules,
	preceding?: Message,
): Message[] {
	if (!rules.alternatingRoles) return [...messages];
	return messages.flatMap((message, index) => {
		const before = (messages[index - 1] ?? preceding)?.role;
		const lacksReply = message.role === "user" && (before === "user" || before === "toolResult");
		return lacksReply ? [filler(model, message.timestamp), message] : [message];
	});
}
