/** Which of the user's messages fit a budget. No part of a message is ever chosen without the rest. */

import type { Run } from "../../pipeline/run.ts";
import { head, tail } from "../../text/plain-text.ts";
import { isAmong, type UserMessage } from "./user-messages.ts";

/** Only a longer message may lose its middle. */
const LONG_MESSAGE_CHARS = 4000;
const END_CHARS = 1500;
/** The older messages that are still in force leave the newest ones at least the rest. */
const IN_FORCE_SHARE = 0.75;

/** A message, and as much of it as is shown. @inline */
export interface Quote<Message extends Words = UserMessage> {
	readonly message: Message;
	readonly text: string;
}

/** What the selection needs to know of a message. @inline */
export type Words = Pick<UserMessage, "entryId" | "text" | "current" | "copies" | "author">;

/** @inline */
export interface Criteria<Message extends Words> {
	/** In characters, for the rendered quotes and a line break after each. */
	readonly budget: number;
	render(quote: Quote<Message>): string;
	/** The ids of the messages that a summarizer named as still in force. */
	readonly inForce?: ReadonlySet<string>;
	/** What a message is cut to even if there is room for more. `gap` writes the note for so many missing characters. */
	shorten?(message: Message, gap: (length: number) => string): string;
}

/** Each list is oldest first. @inline */
export interface Selection<Message extends Words = UserMessage> {
	/** Those in force from before `newest`. What followed each of them may be missing. */
	readonly older: readonly Quote<Message>[];
	/** An unbroken run up to the last message. */
	readonly newest: readonly Quote<Message>[];
	readonly leftOut: number;
}

/** The characters that a checkpoint has for the user's words. */
export function wordsBudget(run: Pick<Run, "room">): number {
	return run.room(0.06, 48_000);
}

/** Stands for text that a quote does not show, and says where it is. */
function gapNote({ entryId }: Words, length: number): string {
	return `[… ${length} more characters in entry ${entryId}]`;
}

/** Its start and its end, of so many characters each, and where to find the rest. */
export function twoEnds<Message extends Words>({ message, text }: Quote<Message>, endChars: number): Quote<Message> {
	const [start, end] = [head(text, endChars), tail(text, endChars)];
	return { message, text: `${start}\n${gapNote(message, text.length - start.length - end.length)}\n${end}` };
}

function shortened<Message extends Words>(quote: Quote<Message>, budget: number): Quote<Message> {
	const endChars = quote.message.current ? budget / 4 : Math.min(END_CHARS, budget / 8);
	// A request under way or a named reply must fit even a small budget.
	const longest =
		quote.message.author || quote.message.current ? Math.min(LONG_MESSAGE_CHARS, budget * 0.6) : LONG_MESSAGE_CHARS;
	return quote.text.length <= Math.max(longest, endChars * 2 + 100) ? quote : twoEnds(quote, endChars);
}

/**
 * Everything if it fits. Otherwise long messages keep their two ends, and if that is not enough, those in force and the
 * newest unbroken run remain, so that no other rule stands without the message that lifted it.
 */
export function selectWords<Message extends Words>(
	messages: readonly Message[],
	{ budget, render, inForce = new Set(), shorten }: Criteria<Message>,
): Selection<Message> {
	const quote = (message: Message): Quote<Message> => ({
		message,
		text: shorten?.(message, (length) => gapNote(message, length)) ?? message.text,
	});
	const chosen = new Map<Message, { quote: Quote<Message>; size: number }>();
	let used = 0;
	const take = (offered: Quote<Message>, limit: number): boolean => {
		const freed = chosen.get(offered.message)?.size ?? 0;
		const size = offered.text.length > limit ? Infinity : render(offered).length + 1;
		if (used - freed + size > limit) return false;
		used += size - freed;
		chosen.set(offered.message, { quote: offered, size });
		return true;
	};
	const takeRun = (newestFirst: readonly Message[], limit: number): number => {
		const stop = newestFirst.findIndex((message) => !take(shortened(quote(message), budget), limit));
		return stop < 0 ? newestFirst.length : stop;
	};

	const newestFirst = messages.toReversed();
	takeRun(
		newestFirst.filter((message) => isAmong(message, inForce)),
		budget * IN_FORCE_SHARE,
	);
	const start = messages.length - takeRun(newestFirst, budget);
	for (const message of newestFirst) if (chosen.has(message)) take(quote(message), budget);

	const quotesOf = (some: readonly Message[]): Quote<Message>[] => some.flatMap((one) => chosen.get(one)?.quote ?? []);
	const [older, newest] = [quotesOf(messages.slice(0, start)), quotesOf(messages.slice(start))];
	return { older, newest, leftOut: messages.length - chosen.size };
}
