import type { AssistantMessage } from "@earendil-works/pi-ai";
import type { AgentMessage } from "../session/messages.ts";
import { jsonBytes } from "./bytes.ts";

/**
 * Takes each argument of over `mostBytes` out of the calls of those replies for which `reasonFor` has a text, and says
 * so in the call's result. An agent that repeats a call would copy a stub or an excerpt into the user's file.
 */
export function withoutLargeArguments(
	messages: readonly AgentMessage[],
	mostBytes: number,
	reasonFor: (reply: AssistantMessage) => string | undefined,
): AgentMessage[] {
	const notes = new Map<string, string>();
	return messages.map((message) => {
		if (message.role === "toolResult") {
			const text = notes.get(message.toolCallId);
			return text ? { ...message, content: [...message.content, { type: "text", text }] } : message;
		}
		if (message.role !== "assistant") return message;
		notes.clear();
		const reason = reasonFor(message);
		if (!reason) return message;
		const content = message.content.map((block) => {
			if (block.type !== "toolCall") return block;
			const given = Object.entries(block.arguments ?? {});
			const { large, small = [] } = Object.groupBy(given, (one) => (jsonBytes(one) > mostBytes ? "large" : "small"));
			if (!large) return block;
			const names = large.map(([name]) => JSON.stringify(name)).join(", ");
			notes.set(block.id, `[This call was made with ${names} too, which is no longer shown. ${reason}]`);
			return { ...block, arguments: Object.fromEntries(small) };
		});
		return { ...message, content };
	});
}
