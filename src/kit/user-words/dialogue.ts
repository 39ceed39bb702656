/** The user's messages with what they answer: the agent's closing replies, and the requests that extensions sent. */
import type { Run } from "../../pipeline/run.ts";
import { correctionsOf } from "../../session/checkpoints.ts";
import type { Item } from "../../session/items.ts";
import { type AgentMessage, brokeOff, historyOf, type SpanMessage, textOf } from "../../session/messages.ts";
import { plainText } from "../../text/plain-text.ts";
import { isDistinctive, maskerOf } from "../secrets/literals.ts";
import { maskEach } from "../secrets/secrets.ts";
import { userSideItems } from "./authors.ts";
import { inForceOf } from "./in-force.ts";
import { type Quote, twoEnds } from "./selection.ts";
import { asCarried, asSaid, maskedTexts, type UserMessage, withoutRepeats } from "./user-messages.ts";

/** Older replies are neither shown nor offered to the summarizer, unless it has named them. */
const LATEST_REPLIES = 40;
/** What this package sends is no request. */
const OWN_MESSAGE = /^(?:pi|smart)-compaction-/;
const SHORT_ANSWER_CHARS = 200;
/** Two ends that are shorter say little. */
const USEFUL_CHARS = 500;

function isClosing(message: AgentMessage): boolean {
	return message.role === "assistant" && !brokeOff(message) && !message.content.some(({ type }) => type === "toolCall");
}

/** The messages of the dialogue that are not the user's. A request counts as unanswered if it was so at the cut. */
function othersIn(
	history: readonly SpanMessage[],
	userItems: readonly Item[],
	beforeCut: ReadonlyMap<string, unknown>,
): UserMessage[] {
	const userSide = new Map(userItems.map((item) => [item.entryId, item]));
	const others: { entry: SpanMessage; author: UserMessage["author"] }[] = [];
	const add = (entry: SpanMessage, author: UserMessage["author"]): void => void others.push({ entry, author });
	/** What extensions sent while the agent stood still. It is the request, unless the user has made one too. */
	let waiting: SpanMessage[] | undefined = [];
	let lastReply: SpanMessage | undefined;
	/** How many of `others` came before the last final answer ahead of the cut, and before any later one or a new request. */
	let [answered, overtaken] = [0, 0];
	for (const entry of history) {
		const { message } = entry;
		const item = userSide.get(entry.entryId);
		if (message.role === "assistant") {
			for (const sent of waiting ?? []) add(sent, "extension");
			waiting = isClosing(message) || brokeOff(message) ? [] : undefined;
			lastReply = isClosing(message) ? undefined : entry;
			if (isClosing(message)) add(entry, "agent");
			if (!isClosing(message) || message.stopReason !== "stop") continue;
			overtaken = others.length;
			if (beforeCut.has(entry.entryId)) answered = overtaken;
		} else if (item?.kind === "user") {
			// The text that led up to a question is what its answer is about.
			if (item.tool && lastReply) add(lastReply, "agent");
			if (!item.tool && waiting) overtaken = others.length;
			waiting = lastReply = undefined;
		} else if (item || (message.role === "custom" && !OWN_MESSAGE.test(message.customType))) {
			waiting?.push(entry);
		}
	}
	for (const sent of waiting ?? []) add(sent, "extension");
	return others.map(({ entry: { entryId, message }, author }, at) => {
		const [unanswered, { timestamp }] = [author === "extension" && at >= answered, message];
		const current = unanswered && at >= overtaken;
		return { entryId, timestamp, text: textOf(message), author, unanswered, current, midRun: false, copies: [] };
	});
}

/** The same "no" to two questions is two facts. A longer message says what it means by itself. */
function exchangeOf(messages: readonly UserMessage[], at: number): string | undefined {
	const [reply, answer] = messages[at]?.author ? [messages[at], messages[at + 1]] : [messages[at - 1], messages[at]];
	const isExchange = reply?.author && answer && !answer.author && answer.text.length < SHORT_ANSWER_CHARS;
	return isExchange ? `${reply.text}\0${answer.text}` : undefined;
}

/** For `run.shared`: whether the checkpoint carries the agent's replies. `short-replies` says so. */
export function carriesReplies(): boolean {
	return false;
}

interface Reading {
	readonly cut: string;
	readonly positions: ReadonlyMap<string, number>;
	readonly own: readonly UserMessage[];
	readonly others: readonly UserMessage[];
	readonly corrections: ReturnType<typeof correctionsOf>;
}

function readings(): WeakMap<Run["session"], Reading> {
	return new WeakMap();
}

/** One compaction asks several times, and each would walk the whole history. */
function readingOf(run: Run): Reading {
	const { session, span } = run;
	const cut = span.firstKeptEntryId;
	const known = run.shared(readings).get(session);
	if (known?.cut === cut) return known;
	const positions = new Map(historyOf(session, cut).map(({ entryId }, at) => [entryId, at]));
	const history = historyOf(session);
	const userSide = userSideItems(history, run);
	const inForce = new Set(inForceOf(run).ids);
	const others = (run.shared(carriesReplies) ? othersIn(history, userSide, positions) : [])
		.filter(({ entryId, text }) => positions.has(entryId) && text.trim())
		.filter(
			({ entryId, unanswered }, at, { length }) => at >= length - LATEST_REPLIES || unanswered || inForce.has(entryId),
		)
		.map((other) => ({ ...other, text: plainText(other.text).trim() }));
	const reading = {
		cut,
		positions,
		own: asSaid(run, cut, userSide),
		others,
		corrections: correctionsOf(session.branch),
	};
	run.shared(readings).set(session, reading);
	return reading;
}

/** Each text that it meets is noted for {@link maskMessages}. */
function carriedMessages(run: Run): UserMessage[] {
	const { own, others, corrections } = readingOf(run);
	return asCarried(own, run, corrections).concat(asCarried(others, run, corrections));
}

/** The dialogue before the cut, oldest first, each text once. */
export function dialogueOf(run: Run): UserMessage[] {
	const { positions } = readingOf(run);
	const placeOf = ({ entryId }: UserMessage): number => positions.get(entryId) ?? 0;
	const all = carriedMessages(run).sort((a, b) => placeOf(a) - placeOf(b));
	const messages = withoutRepeats(all, (_message, at) => exchangeOf(all, at));
	// No request is under way on a branch that the user has left.
	const closed = { unanswered: false, current: false, midRun: false };
	return run.trigger.reason === "branch" ? messages.map((one) => ({ ...one, ...closed })) : messages;
}

function foundSecrets(): Set<string> {
	return new Set();
}

/** From now on, this compaction's copies of messages have their credentials masked. */
export async function maskMessages(run: Run): Promise<void> {
	const masked = run.shared(maskedTexts);
	carriedMessages(run);
	const texts = [...masked].flatMap(([text, done]) => (done === undefined ? text : []));
	if (texts.length === 0) return;
	// A reply may repeat bare what the user gave with its name.
	const found = run.shared(foundSecrets);
	const results = (await maskEach(texts, found)).map(maskerOf([...found].filter(isDistinctive)));
	for (const [at, result] of results.entries()) masked.set(texts[at] ?? "", result).set(result, result);
	// A correction to a text that is now masked gives a new text.
	if (results.some((result, at) => result !== texts[at])) await maskMessages(run);
}

/** 3% of the window, and at most 6,000 tokens. */
export function dialogueBudget({ room, session }: Run): number {
	return room(0.03, 24_000 / session.tokenRatio);
}

/**
 * The newest unbroken run that fits, oldest first, and an extension's open request wherever it stands. Where the user's
 * messages have room of their own, a long one takes only `userShare` of the budget.
 */
export function latestDialogue(
	messages: readonly UserMessage[],
	budget: number,
	render: (quote: Quote) => string,
	userShare = Infinity,
): Quote[] {
	const chosen = new Map<UserMessage, Quote>();
	let left = budget;
	const take = (message: UserMessage): boolean => {
		const whole = { message, text: message.text };
		const size = render(whole).length + 1;
		const cost = message.author ? size : Math.min(size, budget * userShare);
		// One that could never be whole leaves room for others; one that merely came too late ends the run.
		const room = size > budget && !message.current ? Math.min(left, budget / 2) : left;
		if (cost > left && room < USEFUL_CHARS) return false;
		const quote = cost <= left ? whole : twoEnds(whole, (room - (size - message.text.length)) / 2 - 40);
		chosen.set(message, quote);
		left -= cost <= left ? cost : render(quote).length + 1;
		return true;
	};
	const newestFirst = messages.toReversed().filter(({ author, unanswered }) => author !== "extension" || unanswered);
	for (const request of newestFirst) if (request.author && request.unanswered) take(request);
	newestFirst.every((message) => chosen.has(message) || take(message));
	return messages.flatMap((message) => chosen.get(message) ?? []);
}
