/** The user's own messages on a branch, and how a checkpoint quotes them. */
import { hash } from "node:crypto";
import {
	escapeTags,
	fence,
	head,
	historyOf,
	plainText,
	type SessionView,
	type SpanMessage,
	textOf,
} from "../../../src/index.ts";
import { isBareContinue } from "./bare-continue.ts";

/** Past this length, {@link startOf} keeps only a message's start. */
export const LONG_MESSAGE_CHARS = 2000;
/** Says what the marks on the entries mean. */
export const LEDGER_LEGEND =
	'"history" is not work to do again, but a rule in it holds until the user changes it. "current" was still being worked on.';
const SKILL_BLOCK = /^<skill name="([^"\n]{1,200})" location="[^"\n]{1,4096}">\n[\s\S]*?\n<\/skill>(?:\n\n|$)/;

/** One message of the user. */
export interface UserMessage {
	readonly entryId: string;
	readonly timestamp: number;
	/** The whole message, with a skill that Pi expanded turned back into the `/skill:name` that was typed. */
	readonly text: string;
	/** True if the agent is still working on it. */
	readonly current: boolean;
}

/** A message, and as much of it as a checkpoint shows. */
export interface Quote {
	readonly message: UserMessage;
	readonly text: string;
}

/** The quotes that fit a budget. */
export interface Ledger {
	/** The entries, oldest first, then a count of those left out. Empty if there is nothing to say. */
	readonly body: string;
	readonly kept: readonly Quote[];
	readonly leftOut: number;
}

function ownText({ message }: SpanMessage): string {
	const text = textOf(message).replace(SKILL_BLOCK, "/skill:$1 ");
	return plainText(text).trim();
}

/**
 * The ids of the latest request and of what the user added while it ran; none if the agent has answered it.
 * A bare "continue" opens the request before it again.
 */
function openRequests(history: readonly SpanMessage[]): ReadonlySet<string> {
	let latest = new Set<string>();
	let hasStopped = true;
	let isAnswered = false;
	for (const entry of history) {
		const { message } = entry;
		if (message.role === "assistant") {
			isAnswered = message.stopReason === "stop" && !message.content.some(({ type }) => type === "toolCall");
			hasStopped ||= isAnswered || message.stopReason === "aborted";
		} else if (message.role === "user") {
			if (!isBareContinue(textOf(message))) latest = (hasStopped ? new Set<string>() : latest).add(entry.entryId);
			hasStopped = false;
			isAnswered = false;
		}
	}
	return isAnswered ? new Set() : latest;
}

/**
 * What the user wrote on the whole branch, oldest first: before the cut if one is given. A bare "continue" is left
 * out, and of a message that was sent again unchanged, only the last copy is listed.
 */
export function userMessages(session: Pick<SessionView, "branch">, firstKeptEntryId?: string): UserMessage[] {
	const history = historyOf(session);
	const open = openRequests(history);
	const cut = session.branch.findLastIndex(({ id }) => id === firstKeptEntryId);
	const keptIds = new Set(cut < 0 ? [] : session.branch.slice(cut).map(({ id }) => id));
	const byText = new Map<string, UserMessage>();
	for (const entry of history) {
		const { entryId, message } = entry;
		if (message.role !== "user" || keptIds.has(entryId)) continue;
		const text = ownText(entry);
		if (!text.replaceAll("[image]", "").trim() || isBareContinue(text)) continue;
		const key = hash("sha1", text);
		byText.delete(key);
		byText.set(key, { entryId, timestamp: message.timestamp, text, current: open.has(entryId) });
	}
	return [...byText.values()];
}

/** Stands for text that a quote does not show, and says where it is. */
export function gapNote({ entryId }: UserMessage, length: number, kind = "more"): string {
	return `[… ${length} ${kind} characters in entry ${entryId}]`;
}

/** The whole message. */
export function whole(message: UserMessage): Quote {
	return { message, text: message.text };
}

/** A quote over `length` characters keeps its start and points at its entry. */
export function startOf({ message, text }: Quote, length = LONG_MESSAGE_CHARS): Quote {
	const start = head(text, length);
	return { message, text: start === text ? text : `${start} ${gapNote(message, text.length - start.length)}` };
}

/** `2026-10-14 07:02`, in UTC. */
export function dateOf(timestamp: number): string {
	return new Date(timestamp).toJSON()?.slice(0, 16).replace("T", " ") ?? "undated";
}

/** A label and someone's words. Words that could pass for another entry or a section go in a fence. */
export function labelled(label: string, words: string): string {
	const text = escapeTags(plainText(words));
	return /[\n\u2028\u2029]|·/.test(text) ? `[${label}]\n${fence(text)}` : `[${label}] ${text}`;
}

/** `[2026-10-14 07:02 · e7e259a3 · history] Never push.` */
export function renderQuote({ message, text }: Quote): string {
	const { timestamp, entryId, current } = message;
	return labelled(`${dateOf(timestamp)} · ${entryId} · ${current ? "current" : "history"}`, text);
}

/** The last line of a ledger that had no room for everything. */
export function leftOutNote(count: number): string {
	return `(${count} more ${count === 1 ? "message" : "messages"} left out for lack of room)`;
}

/** Shortens a quote until its entry takes at most `size` characters. Nothing if too little of it would be left. */
export function shortenedTo(quote: Quote, size: number): Quote | undefined {
	for (let length = Math.min(size, quote.text.length); length >= Math.min(40, quote.text.length); length *= 0.9) {
		const shorter = startOf(quote, length);
		if (renderQuote(shorter).length <= size) return shorter;
		if (length === 0) break;
	}
	return undefined;
}

/**
 * Renders as many of the quotes, given oldest first, as fit `budget` characters. Room goes to the current request,
 * which is shortened if need be, then to a higher `priority`, then to the newer message.
 */
export function fitLedger(quotes: readonly Quote[], budget: number, priority = (_quote: Quote): number => 0): Ledger {
	const ranked = quotes
		.map((quote, index) => ({ quote, index, rank: quote.message.current ? Number.MAX_VALUE : priority(quote) }))
		.sort((a, b) => b.rank - a.rank || b.index - a.index);
	const chosen: { quote: Quote; index: number }[] = [];
	let room = budget - leftOutNote(quotes.length).length;
	for (const { quote, index } of ranked) {
		const fits = quote.text.length < room && renderQuote(quote).length < room;
		const shown = fits ? quote : quote.message.current && shortenedTo(quote, room - 1);
		if (!shown) continue;
		room -= renderQuote(shown).length + 1;
		chosen.push({ quote: shown, index });
	}
	const kept = chosen.sort((a, b) => a.index - b.index).map(({ quote }) => quote);
	const leftOut = quotes.length - kept.length;
	return { body: [...kept.map(renderQuote), ...(leftOut > 0 ? [leftOutNote(leftOut)] : [])].join("\n"), kept, leftOut };
}
