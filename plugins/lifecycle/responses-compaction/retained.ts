/** Chooses the user's messages that are sent beside an artifact. */
import { clip, conversationOf, type SessionView } from "../../../src/index.ts";
import { type InputItem, textsOf } from "./wire.ts";

const SHORTEST_CLIP = 200;

/** On the wire, summaries, shell commands and extensions' notices are user items too. */
function typedByUser({ context }: SessionView): string[] {
	return conversationOf(context).flatMap(({ message }) => {
		if (message.role !== "user") return [];
		if (typeof message.content === "string") return [message.content];
		return message.content.flatMap((block) => (block.type === "text" ? block.text : []));
	});
}

/**
 * The newest ones up to `maxChars`, in order, without images; the oldest of them may lose its middle. They are taken
 * from `input`, so that no text comes back which another extension had redacted.
 */
export function retainedMessages(
	input: readonly InputItem[],
	session: SessionView,
	retainedBefore: readonly string[],
	maxChars: number,
): string[] {
	const typed = new Set([...retainedBefore, ...typedByUser(session)]);
	const retained: string[] = [];
	let room = maxChars;
	for (const item of input.toReversed()) {
		const text = textsOf(item)
			.filter((part) => typed.has(part))
			.join("\n");
		if (text.length > room) {
			if (room >= SHORTEST_CLIP) retained.push(clip(text, room / 2, room / 2));
			break;
		}
		if (text) retained.push(text);
		room -= text.length;
	}
	return retained.reverse();
}
