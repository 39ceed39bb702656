import { type AgentMessage, isSent, textOf } from "../session/messages.ts";

/** A message's role, ids and punctuation. */
const ENVELOPE_BYTES = 60;

/** The size of a value in a JSON request body. */
export function jsonBytes(value: unknown): number {
	return Buffer.byteLength(JSON.stringify(value));
}

/** Without `details` and usage, which no provider is sent. */
function messageBytes(message: AgentMessage): number {
	if (message.role === "system") return jsonBytes(message);
	if (!("content" in message) || typeof message.content === "string")
		return jsonBytes(textOf(message)) + ENVELOPE_BYTES;
	let bytes = ENVELOPE_BYTES;
	for (const block of message.content)
		bytes += block.type === "image" ? block.data.length + ENVELOPE_BYTES : jsonBytes(block);
	return bytes;
}

/** The size of messages in a request. */
export function messagesBytes(messages: readonly AgentMessage[]): number {
	return messages.reduce((sum, message) => sum + (isSent(message) ? messageBytes(message) : 0), 0);
}
