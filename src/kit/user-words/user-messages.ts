/** The user's own messages on a branch. */
import { hash } from "node:crypto";
import type { Run } from "../../pipeline/run.ts";
import { type Correction, correctionsOf } from "../../session/checkpoints.ts";
import { brokeOff, historyOf, type SpanMessage } from "../../session/messages.ts";
import { plainText } from "../../text/plain-text.ts";
import { lineCorrector } from "../corrections.ts";
import { questionOf, userSideItems } from "./authors.ts";

/** The ids of the sections that copy messages. */
const QUOTING_SECTIONS: readonly unknown[] = [
	"user-words",
	"short-replies",
	"user-messages",
	"rules",
	"carried-messages",
];
const FRESH_STEER_REPLIES = 3;
const SKILL_BLOCK = /^<skill name="([^"\n]{1,200})" location="[^"\n]{1,4096}">\n[\s\S]*?\n<\/skill>(?:\n\n|$)/;

/** One message of the user, or one answer through a question tool. */
export interface UserMessage {
	readonly entryId: string;
	readonly timestamp: number;
	/** The whole message, with a skill that Pi expanded turned back into the `/skill:name` that was typed. */
	readonly text: string;
	/** For an answer: what the agent asked, which is empty if the call does not show it. */
	readonly question?: string;
	/** It came after the agent's last final answer. */
	readonly unanswered: boolean;
	/** It began the run that is under way, or the agent has yet to react to it. */
	readonly current: boolean;
	/** It came during the run that is under way, so lately that the agent may still be at it. */
	readonly midRun: boolean;
	/** The entries of earlier, identical messages. */
	readonly copies: readonly string[];
	/** Set on the other messages of the dialogue: the agent's closing reply, or a request that an extension sent. */
	readonly author?: "agent" | "extension";
}

/** @inline */
type Source = Pick<Run, "session" | "shared">;

function openRequests(history: readonly SpanMessage[]): Record<"unanswered" | "current" | "midRun", Set<string>> {
	const unanswered = new Set<string>();
	/** By the number of replies before each. */
	const steers = new Map<string, number>();
	let replies = 0;
	let opener: string | undefined;
	let unread: string[] = [];
	let hasStopped = true;
	for (const { entryId, message } of history) {
		if (message.role === "user") {
			if (hasStopped) {
				opener = entryId;
				steers.clear();
			} else steers.set(entryId, replies);
			hasStopped = false;
			unread.push(entryId);
			unanswered.add(entryId);
		} else if (message.role === "assistant") {
			const hasFailed = brokeOff(message);
			hasStopped = hasFailed || !message.content.some(({ type }) => type === "toolCall");
			if (!hasFailed) unread = [];
			replies++;
			if (!hasStopped || message.stopReason !== "stop") continue;
			opener = undefined;
			unanswered.clear();
			steers.clear();
		}
	}
	const midRun = new Set([...steers].flatMap(([id, before]) => (replies - before <= FRESH_STEER_REPLIES ? id : [])));
	return { unanswered, midRun, current: new Set([opener ?? [], hasStopped ? [] : unread].flat()) };
}

/** For `run.shared`: each text of a message with its credentials masked. It is missing until `maskMessages` has run. */
export function maskedTexts(): Map<string, string | undefined> {
	return new Map();
}

/** For `run.shared`: the ids of the entries that a checkpoint must not copy, such as a prompt that the provider refuses. */
export function unquotableEntries(): ReadonlySet<string> {
	return new Set();
}

/** What the user left of a message. If they saw only its two ends, and left the note between them, its middle stays. */
function editedText(text: string, { was, now }: Correction): string {
	const [start = "", note, end = ""] = was.split(/(\n\[… \d+ more characters in entry .*\]\n)/);
	const hasMiddle = note && text.startsWith(start) && text.endsWith(end);
	return hasMiddle ? now.replace(note, () => text.slice(start.length, text.length - end.length)) : now;
}

/** Messages as a checkpoint may copy them: as the user has corrected them, and masked but for the request under way. */
export function asCarried(
	said: readonly UserMessage[],
	{ session: { branch }, shared }: Source,
	all = correctionsOf(branch),
): UserMessage[] {
	const texts = shared(maskedTexts);
	const masked = (text: string): string => texts.get(text) ?? (texts.set(text, undefined) && text);
	const messages = said.map((message) => ({ ...message }));
	const corrections = all.filter(({ section }) => QUOTING_SECTIONS.includes(section));
	const places = new Map(corrections.length > 0 ? branch.map(({ id }, at) => [id, at]) : []);
	for (const correction of corrections) {
		const before = messages.filter(({ entryId }) => (places.get(entryId) ?? 0) < correction.at);
		const edited = before.find(({ entryId }) => entryId === correction.key);
		if (edited) {
			// Its earlier copies would otherwise take its place.
			const [shown, { question }] = [masked(edited.text), edited];
			const copies = before.filter((one) => masked(one.text) === shown && one.question === question);
			for (const copy of copies) copy.text = editedText(shown, correction);
		} else if (!correction.key) {
			// The user may have seen a line with or without its credentials.
			const corrected = lineCorrector(correction);
			for (const one of before) one.text = corrected(masked(corrected(one.text)));
		}
	}
	const unquotable = shared(unquotableEntries);
	const quoted = messages.filter(({ text, entryId }) => text && !unquotable.has(entryId));
	for (const one of quoted) {
		if (one.current) continue;
		one.text = masked(one.text);
		if (one.question) one.question = masked(one.question);
	}
	return quoted;
}

/** What the user said on the whole branch, oldest first, uncorrected and unmasked; only before the cut if one is given. */
export function asSaid(
	run: Source,
	firstKeptEntryId?: string,
	userSide = userSideItems(historyOf(run.session), run),
): UserMessage[] {
	const { branch } = run.session;
	const { unanswered, current, midRun } = openRequests(historyOf(run.session));
	const cut = branch.findLastIndex(({ id }) => id === firstKeptEntryId);
	const keptIds = new Set(cut < 0 ? [] : branch.slice(cut).map(({ id }) => id));
	return userSide.flatMap((item) => {
		const { entryId, timestamp, tool } = item;
		const text = plainText(item.text.replace(SKILL_BLOCK, "/skill:$1 ")).trim();
		if (item.kind !== "user" || keptIds.has(entryId) || !text.replaceAll("[image]", "").trim()) return [];
		const status = { unanswered: unanswered.has(entryId), current: current.has(entryId), midRun: midRun.has(entryId) };
		return { entryId, timestamp, text, question: tool && questionOf(item), ...status, copies: [] };
	});
}

/** The same, as a checkpoint may copy it. */
export function everyUserMessage(run: Source, firstKeptEntryId?: string): UserMessage[] {
	return asCarried(asSaid(run, firstKeptEntryId), run);
}

/** Identical messages count once, at their last place, unless `contextOf` tells them apart. */
export function withoutRepeats(
	messages: readonly UserMessage[],
	contextOf: (message: UserMessage, at: number) => string | undefined = () => undefined,
): UserMessage[] {
	const latest = new Map<string, UserMessage & { copies: string[] }>();
	for (const [at, message] of messages.entries()) {
		const key = hash("sha1", `${message.author}\0${contextOf(message, at)}\0${message.question}\0${message.text}`);
		const earlier = latest.get(key);
		const copies = earlier?.copies ?? [];
		for (const id of [...(earlier ? [earlier.entryId] : []), ...message.copies]) copies.push(id);
		latest.delete(key);
		latest.set(key, { ...message, copies });
	}
	return [...latest.values()];
}

/** What the user said, oldest first, with identical messages once; only before the cut if one is given. */
export function userMessages(run: Source, firstKeptEntryId?: string): UserMessage[] {
	return withoutRepeats(everyUserMessage(run, firstKeptEntryId));
}

/** The user's messages that have one of the ids. */
export function citedMessages(run: Source, ids: ReadonlySet<string>): UserMessage[] {
	return withoutRepeats(everyUserMessage(run).filter(({ entryId }) => ids.has(entryId)));
}

/** Whether the message, or a copy of it, has one of the ids. */
export function isAmong(message: Pick<UserMessage, "entryId" | "copies">, ids: ReadonlySet<string>): boolean {
	return ids.has(message.entryId) || message.copies.some((id) => ids.has(id));
}
