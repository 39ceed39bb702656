import { conversationOf, escapeTags, head, itemsOf, oneLine, type Run, splitAt } from "../../src/index.ts";

const QUOTE_CHARS = 160;

/** Tells a summarizer that sees the live conversation where to stop, by quoting the start of the first kept message. */
export function scopeUpToCut({ session, span }: Run, holds: (entryId: string) => boolean): string {
	const [first] = conversationOf(splitAt(session.context, span.firstKeptEntryId).kept);
	const item = first && itemsOf([first]).find(({ kind }) => kind !== "thinking");
	if (!first || !item) return "Cover the whole conversation above.";
	const quote = JSON.stringify(escapeTags(oneLine(head(item.text, QUOTE_CHARS))));
	const author = first.message.role === "assistant" ? "your" : "the user-side";
	const start = item.kind === "call" ? `the ${oneLine(item.tool?.name ?? "")} call ${quote}` : quote;
	const message = `${author} message that begins with ${start}`;
	return holds(first.entryId)
		? `Cover only what came before ${message}. That message and all after it stay in the context as they are.`
		: `Cover the whole conversation above. It goes on, unchanged, from ${message}, which is not shown here.`;
}
