/** What stands in a request for a result that was cleared. */
import { type AgentMessage, estimatedTokens, type SpanMessage } from "../../../src/index.ts";
import { RECALL_TOOL, withoutLargeArguments } from "../../../src/kit/index.ts";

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

export function cleared(messages: readonly AgentMessage[], stubs: Stubs): AgentMessage[] {
	const pointerTo = (message: AgentMessage): string | undefined => {
		const id = stubs.size > 0 && stubs.get(keyOf(message));
		return id ? `To read it, call recall with id "${id}".` : undefined;
	};
	const withoutResults = messages.map((message): AgentMessage => {
		// `recall` does not give its own results back.
		if (message.role !== "toolResult" || message.toolName === RECALL_TOOL) return message;
		const pointer = pointerTo(message);
		if (!pointer || estimatedTokens([message]) * 4 <= LARGE_CHARS) return message;
		return { ...message, content: [{ type: "text", text: `[Cleared to save room. ${pointer}]` }] };
	});
	return withoutLargeArguments(withoutResults, LARGE_CHARS, pointerTo);
}
