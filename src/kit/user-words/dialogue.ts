/** The user's messages with what they answer: the agent's closing replies, and the requests that extensions sent. */
import type { Run } from "../../pipeline/run.ts";
import { type AgentMessage, brokeOff, historyOf, type SpanMessage, textOf } from "../../session/messages.ts";
import { plainText } from "../../text/plain-text.ts";
import { maskEach } from "../secrets/secrets.ts";
import { userSideItems } from "./authors.ts";
import { inForceOf } from "./in-force.ts";
import { type Quote, twoEnds } from "./selection.ts";
import { asCarried, everyUserMessage, maskedTexts, type UserMessage, withoutRepeats } from "./user-messages.ts";

/** Older replies are neither shown nor offered to the summarizer, unless it has named them. */
const LATEST_REPLIES = 40;
/** What this package sends is no request. */
const OWN_MESSAGE = /^(?:pi|smart)-compaction-/;
/** The user's messages have room of their own, so a long paste must not push out the plan that came before it. */
const USER_SHARE = 0.25;
/** Two ends that are shorter say little. */
const USEFUL_CHARS = 500;

function isClosing(message: AgentMessage): boolean {
	return message.role === "assistant" && !brokeOff(message) && !message.content.some(({ type }) => type === "toolCall");
}

/** The messages of the dialogue that are not the user's. */
function othersIn(history: readonly SpanMessage[], run: Run): UserMessage[] {
	const userSide = new Map(userSideItems(history, run).map((item) => [item.entryId, item]));
	const others: UserMessage[] = [];
	const add = ({ entryId, message }: SpanMessage, author: UserMessage["author"]): void => {
		const status = { unanswered: author === "extension", current: author === "extension", midRun: false };
		others.push({ entryId, timestamp: message.timestamp, text: textOf(message), author, ...status, copies: [] });
	};
	/** What extensions sent while the agent stood still. It is the request, unless the user has made one too. */
	let waiting: SpanMessage[] | undefined = [];
	let lastReply: SpanMessage | undefined;
	let answered = 0;
	for (const entry of history) {
		const { message } = entry;
		const item = userSide.get(entry.entryId);
		if (message.role === "assistant") {
			for (const sent of waiting ?? []) add(sent, "extension");
			waiting = isClosing(message) || brokeOff(message) ? [] : undefined;
			lastReply = isClosing(message) ? undefined : entry;
			if (isClosing(message)) add(entry, "agent");
			if (isClosing(message) && message.stopReason === "stop") answered = others.length;
		} else if (item?.kind === "notice") {
			add(entry, "extension");
		} else if (item) {
			// The text that led up to a question is what its answer is about.
			if (item.tool && lastReply) add(lastReply, "agent");
			if (!item.tool && waiting) answered = others.length;
			waiting = lastReply = undefined;
		} else if (message.role === "custom" && !OWN_MESSAGE.test(message.customType)) {
			waiting?.push(entry);
		}
	}
	return others.map((other, at) => (at < answered ? { ...other, current: false, unanswered: false } : other));
}

/** For `run.shared`: whether the checkpoint carries the agent's replies. `short-replies` says so. */
export function carriesReplies(): boolean {
	return false;
}

/** The dialogue before the cut, oldest first, each text once. */
export function dialogueOf(run: Run): UserMessage[] {
	const { firstKeptEntryId } = run.span;
	const positions = new Map(historyOf(run.session, firstKeptEntryId).map(({ entryId }, at) => [entryId, at]));
	const inForce = new Set(inForceOf(run).ids);
	const others = (run.shared(carriesReplies) ? othersIn(historyOf(run.session), run) : [])
		.filter(({ entryId, text }) => positions.has(entryId) && text.trim())
		.filter(({ entryId, current }, at, { length }) => at >= length - LATEST_REPLIES || current || inForce.has(entryId))
		.map((other) => ({ ...other, text: plainText(other.text).trim() }));
	const placeOf = ({ entryId }: UserMessage): number => positions.get(entryId) ?? 0;
	const all = [...everyUserMessage(run, firstKeptEntryId), ...asCarried(others, run)].sort(
		(a, b) => placeOf(a) - placeOf(b),
	);
	// No request is under way on a branch that the user has left.
	return withoutRepeats(
		run.trigger.reason === "branch" ? all.map((one) => ({ ...one, current: false, midRun: false })) : all,
	);
}

/** From now on, this compaction's copies of messages have their credentials masked. */
export async function maskMessages(run: Run): Promise<void> {
	const masked = run.shared(maskedTexts);
	const done = new Set(masked.values());
	const texts = dialogueOf(run).flatMap(({ text }) => (masked.has(text) || done.has(text) ? [] : text));
	for (const [at, text] of (await maskEach(texts)).entries()) masked.set(texts[at] ?? "", text);
}

/** 3% of the window, and at most 6,000 tokens. */
export function dialogueBudget({ room, session }: Run): number {
	return room(0.03, 24_000 / session.tokenRatio);
}

/** The newest unbroken run that fits, oldest first, and an extension's request under way wherever it stands. */
export function latestDialogue(
	messages: readonly UserMessage[],
	budget: number,
	render: (quote: Quote) => string,
): Quote[] {
	const chosen = new Map<UserMessage, Quote>();
	let left = budget;
	const take = (message: UserMessage): boolean => {
		const whole = { message, text: message.text };
		const size = render(whole).length + 1;
		const cost = message.author ? size : Math.min(size, budget * USER_SHARE);
		// One that could never be whole leaves room for others; one that merely came too late ends the run.
		const room = size > budget && !message.current ? Math.min(left, budget / 2) : left;
		if (cost > left && (room < USEFUL_CHARS || !message.author)) return false;
		const quote = cost <= left ? whole : twoEnds(whole, (room - (size - message.text.length)) / 2 - 40);
		chosen.set(message, quote);
		left -= cost <= left ? cost : render(quote).length + 1;
		return true;
	};
	const newestFirst = messages.toReversed().filter(({ author, current }) => author !== "extension" || current);
	for (const request of newestFirst.filter(({ author }) => author === "extension")) take(request);
	newestFirst.every((message) => chosen.has(message) || take(message));
	return messages.flatMap((message) => chosen.get(message) ?? []);
}
