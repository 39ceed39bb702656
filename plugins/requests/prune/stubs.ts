/** What stands in a request for a result or an argument that was cleared. */
import type { JsonObject } from "@earendil-works/pi-ai";
import { type AgentMessage, estimatedTokens, type SpanMessage } from "../../../src/index.ts";
import { RECALL_TOOL } from "../../../src/kit/index.ts";

/** A stub takes about 100 characters itself. */
const LARGE_CHARS = 600;

/** The entry id for each message, by a key that a request's copy of it has too. */
export type Stubs = ReadonlyMap<string, string>;

/** Some local servers give every call the same id. */
function keyOf(message: AgentMessage): string {
	const blocks = message.role === "assistant" ? message.content : [];
	const calls = blocks.flatMap((block) => (block.type === "toolCall" ? block.id : []));
	return `${message.role} ${message.timestamp} ${message.role === "toolResult" ? message.toolCallId : calls}`;
}

export function stubsFor(messages: readonly SpanMessage[]): Stubs {
	return new Map(messages.map(({ entryId, message }) => [keyOf(message), entryId]));
}

/** Only strings are replaced, so that the arguments keep the shape that the tool declares. */
function withoutLargeStrings(args: JsonObject, stub: string): JsonObject {
	const isLarge = (value: unknown): boolean => typeof value === "string" && value.length > LARGE_CHARS;
	return JSON.parse(JSON.stringify(args ?? {}, (_key, value) => (isLarge(value) ? stub : value)));
}

export function cleared(message: AgentMessage, stubs: Stubs): AgentMessage {
	const id = stubs.size > 0 && stubs.get(keyOf(message));
	if (!id) return message;
	const stub = `[Cleared to save room. To read it, call recall with id "${id}".]`;
	// `recall` does not give its own results back.
	if (message.role === "toolResult" && message.toolName !== RECALL_TOOL && estimatedTokens([message]) * 4 > LARGE_CHARS)
		return { ...message, content: [{ type: "text", text: stub }] };
	if (message.role !== "assistant") return message;
	const content = message.content.map((block) =>
		block.type === "toolCall" ? { ...block, arguments: withoutLargeStrings(block.arguments, stub) } : block,
	);
	return { ...message, content };
}
