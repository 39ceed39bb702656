/** Reads one message. It loads no code of Pi's, which would cost the CLI's search more memory than the search does. */
import type { ContextEditEntry, ProjectedSessionEntry } from "@earendil-works/pi-coding-agent";

/** Any message that Pi keeps in a session. */
export type AgentMessage = ProjectedSessionEntry["messages"][number];

/** A message with the id of the session entry that holds it. */
export interface SpanMessage {
	readonly entryId: string;
	readonly message: AgentMessage;
}

/** False for a `!!` command, which the user keeps from every model. */
export function isSent(message: AgentMessage): boolean {
	return message.role !== "bashExecution" || !message.excludeFromContext;
}

/** A reply that ended in an error or an abort. Pi runs none of its calls, and sends it to no model. */
export function brokeOff(message: AgentMessage | undefined): boolean {
	return message?.role === "assistant" && (message.stopReason === "error" || message.stopReason === "aborted");
}

export function applyEdit(
	message: AgentMessage,
	{ content }: NonNullable<ContextEditEntry["replacement"]>,
): AgentMessage {
	if (!("content" in message)) return message;
	return {
		...message,
		content: typeof content === "string" ? [{ type: "text", text: content }] : content,
	} as AgentMessage;
}

/** The readable text of a message, without its reasoning and tool calls. An image becomes `[image]`. */
export function textOf(message: AgentMessage): string {
	if (message.role === "bashExecution") return message.output;
	if ("summary" in message) return message.summary;
	if (typeof message.content === "string") return message.content;
	const parts: string[] = [];
	for (const block of message.content ?? []) {
		if (block.type === "text") parts.push(block.text);
		else if (block.type === "image") parts.push("[image]");
	}
	return parts.join("\n");
}
