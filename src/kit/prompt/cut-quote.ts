import type { Run } from "../../pipeline/run.ts";
import { splitAt } from "../../session/cut.ts";
import { itemsOf } from "../../session/items.ts";
import { conversationOf, type SpanMessage } from "../../session/messages.ts";
import { escapeTags, fitLines, head, oneLine, shortLine } from "../../text/plain-text.ts";
import { userSideItems } from "../user-words/authors.ts";

const QUOTE_CHARS = 160;
const START_CHARS = 60;

/** Points a model that sees the live conversation, which has no ids, at one message by quoting its start. */
export function pointerTo(entry: SpanMessage | undefined): string | undefined {
	const item = entry && itemsOf([entry]).find(({ kind }) => kind !== "thinking");
	if (!entry || !item) return undefined;
	const quote = escapeTags(oneLine(head(item.text, QUOTE_CHARS)));
	const author = entry.message.role === "assistant" ? "your" : "the user-side";
	const start = item.kind === "call" ? `the ${oneLine(item.tool?.name ?? "")} call ${quote}…` : JSON.stringify(quote);
	return `${author} message that begins with ${start}`;
}

/** A repeated command or "continue" begins like an earlier one, and stopping there would lose all that lies between. */
function whichOfAlike(pointer: string, earlier: readonly SpanMessage[]): string {
	const count = earlier.filter((entry) => pointerTo(entry) === pointer).length;
	if (count === 0) return "";
	return ` Several messages begin that way: it is number ${count + 1} of them, so cover the ${count} before it too. If in doubt, stop at a later one.`;
}

/** Tells a summarizer that sees the live conversation where to stop, by quoting the start of the first kept message. */
export function scopeUpToCut({ session, span }: Run, holds: (entryId: string) => boolean): string {
	const { before, kept } = splitAt(session.context, span.firstKeptEntryId);
	const [first] = conversationOf(kept);
	const message = pointerTo(first);
	if (!first || !message) return "Cover the whole conversation above.";
	return holds(first.entryId)
		? `Cover only what came before ${message}.${whichOfAlike(message, conversationOf(before))} That message and all after it stay in the context as they are; if they already took the next step, say so instead of proposing it again.`
		: `Cover the whole conversation above. It goes on, unchanged, from ${message}, which is not shown here.`;
}

/** For a summarizer that sees messages in their original form, where an extension's text has the user's role. */
export function extensionsNote(messages: readonly SpanMessage[], run: Run): string {
	const sent = userSideItems(messages, run).filter(({ kind }) => kind === "notice");
	const starts = new Set(sent.map(({ text }) => JSON.stringify(escapeTags(shortLine(text, START_CHARS)))));
	if (starts.size === 0) return "";
	const listed = fitLines([...starts].reverse(), run.room(0.01, 2000));
	return `\nAn extension, not the user, sent the user-side messages that begin like this:\n${listed}`;
}
