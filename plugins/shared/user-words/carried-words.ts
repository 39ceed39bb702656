/** Decides how much of each of the user's messages a checkpoint carries. */
import { historyOf, type Run } from "../../../src/index.ts";
import { excerptOf, fromBothEnds, type Piece, piecesOf, WORTH } from "./message-excerpt.ts";
import {
	fitLedger,
	LEDGER_LEGEND,
	type Ledger,
	LONG_MESSAGE_CHARS,
	leftOutNote,
	type Quote,
	renderQuote,
	shortenedTo,
	type UserMessage,
	userMessages,
	whole,
} from "./user-ledger.ts";

const BUDGET_SHARE = 0.06;
const BUDGET_CEILING = 48_000;
/** A message this short is not taken apart: "Never do that." needs the sentence before it. */
const SHORT_MESSAGE_CHARS = 200;
/** An entry's label and fence. */
const FRAME_CHARS = 60;
/** So many messages at either end of the session go before those between them. */
const OUTER_MESSAGES = 6;

interface Candidate {
	readonly message: UserMessage;
	readonly pieces: readonly Piece[];
	readonly worth: number;
	quote?: Quote;
	size: number;
}

/** The messages that the agent answered without calling a tool. In any language, that is how it takes a rule. */
function merelyAcknowledged({ session }: Run): ReadonlySet<string> {
	const ids = new Set<string>();
	let latest = "";
	for (const { entryId, message } of historyOf(session)) {
		if (message.role === "toolResult") ids.delete(latest);
		if (message.role !== "user") continue;
		latest = entryId;
		ids.add(latest);
	}
	return ids;
}

function candidateOf(message: UserMessage): Candidate {
	const pieces = piecesOf(message.text);
	// What is asked for stands first or last, and the rules between must not crowd it out.
	const typed = message.current ? pieces.filter(({ worth }) => worth !== WORTH.pasted) : [];
	for (const piece of [...typed.slice(0, 1), ...typed.slice(-1)]) piece.worth = WORTH.request;
	return { message, pieces, worth: pieces.reduce((best, { worth }) => Math.max(best, worth), 0), size: 0 };
}

/** Hands out the room in rounds, from the most important text to the least. No round takes back what one gave. */
function ration(messages: readonly UserMessage[], budget: number, acknowledged: ReadonlySet<string>): Quote[] {
	const candidates = messages.map(candidateOf);
	let room = budget - leftOutNote(messages.length).length;
	const offer = (candidate: Candidate, quote: Quote | undefined): void => {
		if (!quote?.text || quote.text.length > room + candidate.size) return;
		const growth = renderQuote(quote).length + 1 - candidate.size;
		if (growth <= 0 || growth > room) return;
		room -= growth;
		candidate.size += growth;
		candidate.quote = quote;
	};
	const round = (takers: readonly Candidate[], least: number, most: number): void => {
		for (const candidate of takers) {
			const { message, pieces, worth, size, quote } = candidate;
			if (worth < least || quote?.text === message.text) continue;
			const chars = Math.min(most, room + size - FRAME_CHARS);
			if (message.text.length <= SHORT_MESSAGE_CHARS) offer(candidate, whole(message));
			// Scraps of a finished request say nothing; a single rule does.
			if (candidate.quote?.text !== message.text && (least > WORTH.typed || chars >= SHORT_MESSAGE_CHARS)) {
				if (chars > size - FRAME_CHARS) offer(candidate, excerptOf(message, pieces, least, chars));
			}
		}
	};

	const all = fromBothEnds(candidates);
	const current = all.filter(({ message }) => message.current);
	const isAcknowledged = ({ message }: Candidate): boolean => acknowledged.has(message.entryId);
	const inner = all.slice(OUTER_MESSAGES);
	const ordinary = [...all.slice(0, OUTER_MESSAGES), ...inner.filter(isAcknowledged), ...inner];
	const currentShare = (budget * 0.4) / current.length;

	round(current, WORTH.typed, currentShare);
	for (const candidate of current) {
		if (candidate.size === 0) offer(candidate, shortenedTo(whole(candidate.message), currentShare));
	}
	// A first, small helping, so that one long list of rules cannot crowd out the others.
	round(all, WORTH.standing, Math.max(budget / 10, SHORT_MESSAGE_CHARS));
	round(all, WORTH.standing, budget);
	round(all, WORTH.binding, LONG_MESSAGE_CHARS);
	round(all, WORTH.pastedRule, Math.min(budget / 3, LONG_MESSAGE_CHARS / 2));
	round(current, WORTH.typed, budget);
	round(ordinary, WORTH.typed, Math.min(budget / 4, LONG_MESSAGE_CHARS));
	round(current, WORTH.pasted, LONG_MESSAGE_CHARS * 4);
	round(ordinary, WORTH.typed, budget);
	for (const candidate of [...current, ...all]) offer(candidate, whole(candidate.message));
	round(ordinary, WORTH.pasted, LONG_MESSAGE_CHARS / 2);
	return candidates.flatMap(({ quote }) => quote ?? []);
}

function ledgerWithin(messages: readonly UserMessage[], budget: number, run: Run): Ledger {
	const everything = fitLedger(messages.map(whole), budget);
	if (everything.leftOut === 0 && everything.kept.every(({ message, text }) => text === message.text))
		return everything;
	const kept = ration(messages, budget, merelyAcknowledged(run));
	const leftOut = messages.length - kept.length;
	return { kept, leftOut, body: [...kept.map(renderQuote), ...(leftOut > 0 ? [leftOutNote(leftOut)] : [])].join("\n") };
}

/** The user's messages before the cut, under their legend and within the budget. It records `details.userWords`. */
export function carryWords(run: Run): Ledger {
	const messages = userMessages(run.session, run.span.firstKeptEntryId);
	if (messages.length === 0) return { body: "", kept: [], leftOut: 0 };
	const ledger = ledgerWithin(messages, run.room(BUDGET_SHARE, BUDGET_CEILING) - LEDGER_LEGEND.length - 1, run);
	const { kept, leftOut } = ledger;
	const shortened = kept.filter(({ message, text }) => text !== message.text).length;
	run.record({ userWords: { carried: kept.length, shortened, leftOut } });
	return { ...ledger, body: `${LEDGER_LEGEND}\n${ledger.body}` };
}
