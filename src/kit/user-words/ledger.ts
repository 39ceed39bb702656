/** The user's messages as a list in which each has its time and id, so that a model can cite it. */

import type { Passage } from "../../pipeline/data.ts";
import { formatTime } from "../../text/format.ts";
import { escapeTags, fence, plainText, shortLine } from "../../text/plain-text.ts";
import { type Criteria, type Quote, selectWords } from "./selection.ts";
import type { UserMessage } from "./user-messages.ts";

const QUESTION_CHARS = 300;
/** For {@link leftOutNote}. */
export const NOTE_CHARS = 60;
/** Says what the marks on the entries mean. */
export const LEDGER_LEGEND =
	'"history" is not work to do again, but a rule in it holds until a later message changes it. "current" had no final answer yet.';

/** The quotes that fit a budget. @inline */
export interface Ledger {
	/** Oldest first, with a count where messages were left out. Empty if there is nothing to say. */
	readonly body: string;
	readonly kept: readonly Quote[];
	readonly leftOut: number;
}

/** A mark and someone's words. Words that could pass for another entry or a section go in a fence. */
export function labelled(mark: string, words: string): string {
	const text = escapeTags(plainText(words));
	return /[\n\u2028\u2029]|·|^(?:```|~~~)/.test(text) ? `${mark}\n${fence(text)}` : `${mark} ${text}`;
}

/** What goes between a mark and an answer: the agent's question, which must not pass for the user's words. */
export function questionNote({ question, text }: UserMessage, chars = QUESTION_CHARS): string {
	if (question === undefined) return "";
	// Some tools repeat the question in their result.
	const asked = question && !text.includes(question) && ` ${escapeTags(JSON.stringify(shortLine(question, chars)))}`;
	return ` (answer to the agent's question${asked || ""})`;
}

/** Quotes as passages that `edit` can correct. */
export function passagesFor(quotes: readonly Quote[], render: (quote: Quote) => string): Passage[] {
	return quotes.map((quote) => {
		const { entryId: key, author = "user" } = quote.message;
		return { key, tag: `${author}-${key.replace(/[^\w-]/g, "-")}`, text: quote.text, quote: render(quote) };
	});
}

/** `[2026-10-14 07:02 · e7e259a3 · history] Never push.` */
export function stamped({ message, text }: Quote): string {
	const { timestamp, entryId, current } = message;
	const stamp = `[${formatTime(timestamp)} · ${entryId} · ${current ? "current" : "history"}]`;
	return labelled(stamp + questionNote(message), text);
}

export function leftOutNote(count: number): string {
	return `(${count} older ${count === 1 ? "message" : "messages"} left out for lack of room)`;
}

/** `unseen` counts older messages that were left out beforehand. @inline */
export type LedgerCriteria = Partial<Criteria<UserMessage>> & { readonly budget: number; readonly unseen?: number };

/** As many of the messages as fit `budget` characters. */
export function ledgerOf(messages: readonly UserMessage[], criteria: LedgerCriteria): Ledger {
	const { budget, render = stamped, unseen = 0 } = criteria;
	const { older, newest, leftOut } = selectWords(messages, { ...criteria, render, budget: budget - NOTE_CHARS });
	const note = (count: number): string[] => (count > 0 ? [leftOutNote(count)] : []);
	const lines = [...note(unseen), ...older.map(render), ...note(leftOut), ...newest.map(render)];
	return { body: lines.join("\n"), kept: [...older, ...newest], leftOut: leftOut + unseen };
}
