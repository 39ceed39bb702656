/** Chooses the user's messages that are sent beside an artifact. */

import { conversationOf, type Run } from "../../../src/index.ts";
import { selectWords, userSideItems } from "../../../src/kit/index.ts";
import { type InputItem, textsOf } from "./wire.ts";

/** The entry of each text. On the wire, summaries, shell commands and extensions' messages are user items too. */
function typedByUser(run: Run): Map<string, string> {
	const conversation = conversationOf(run.session.context);
	const spoken = userSideItems(conversation, run).filter(({ kind }) => kind === "user");
	const own = new Set(spoken.map(({ entryId }) => entryId));
	const texts = conversation.flatMap(({ message, entryId }): [string, string][] => {
		if (message.role !== "user" || !own.has(entryId)) return [];
		if (typeof message.content === "string") return [[message.content, entryId]];
		return message.content.flatMap((block) => (block.type === "text" ? [[block.text, entryId]] : []));
	});
	return new Map(texts);
}

/**
 * The newest unbroken run up to `maxChars`, in order, without images. They are taken from `input`, so that no text
 * comes back which another extension had redacted.
 */
export function retainedMessages(
	input: readonly InputItem[],
	run: Run,
	retainedBefore: readonly string[],
	maxChars: number,
): string[] {
	const typed = typedByUser(run);
	const before = new Set(retainedBefore);
	const entryIds = new Map<string, string>();
	for (const item of input) {
		const parts = textsOf(item).filter((part) => typed.has(part) || before.has(part));
		const text = parts.join("\n");
		entryIds.delete(text);
		if (text) entryIds.set(text, typed.get(parts[0] ?? "") ?? "of an earlier compaction");
	}
	const messages = [...entryIds].map(([text, entryId]) => ({ entryId, text, current: false, copies: [] }));
	return selectWords(messages, { budget: maxChars, render: ({ text }) => text }).newest.map(({ text }) => text);
}
