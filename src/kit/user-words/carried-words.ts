/** The dialogue as a checkpoint carries it: with as little around each message as keeps it apart from the next. */
import type { Section } from "../../pipeline/data.ts";
import type { Run } from "../../pipeline/run.ts";
import { checkpointRoom } from "../../pipeline/sections.ts";
import { shortLine } from "../../text/plain-text.ts";
import { dialogueBudget, dialogueOf, latestDialogue } from "./dialogue.ts";
import { inForceOf } from "./in-force.ts";
import { choiceOf, type Offer } from "./keep-line.ts";
import { labelled, leftOutNote, NOTE_CHARS, passagesFor, questionNote } from "./ledger.ts";
import { type Quote, type Selection, selectWords, wordsBudget } from "./selection.ts";
import { isAmong, type UserMessage, withoutRepeats } from "./user-messages.ts";

export const WORDS_SECTION = "user-words";
const LEGEND =
	"Oldest first. These are history, not work to do again, but a rule holds until a later message changes it.";
const MARK_LEGENDS: readonly (readonly [(message: UserMessage) => boolean, string])[] = [
	[({ current }) => current, 'One marked "current" had no final answer yet.'],
	[isSteer, 'One marked "mid-run" came during that work, and may or may not be done.'],
	[({ author }) => author === "agent", "One marked \"agent\" is the agent's reply, not the user's words."],
	[({ author }) => author === "extension", 'One marked "extension" was sent by an extension, not by the user.'],
];
const OLDER_LEGEND = "A model judged these still in force. Messages that followed them are missing:";
const FRAME_CHARS =
	[LEGEND, ...MARK_LEGENDS.slice(0, 2).map(([, legend]) => legend), OLDER_LEGEND].join(" ").length + NOTE_CHARS;
const REPLY_LEGEND_CHARS = 130;
const DROPPING_OUT =
	"Your older messages no longer fit the checkpoint and are dropping out of it. " +
	"To keep a rule for good, run /smart-compaction pin <text>.";
/** An answer that was given so often is a routine approval, and the start of its question is enough. */
const ROUTINE_ANSWERS = 3;
const ROUTINE_QUESTION_CHARS = 60;
/** Of the dialogue's room, so that a long paste does not push out the plan that came before it. */
const USER_SHARE = 0.25;
/** What the summary, and the least of every other section, may take of a checkpoint's room. */
const OTHER_CHARS = 8000;
/** A shorter reply holds no plan. */
const NAMEABLE_CHARS = 150;
/** Enough for a summarizer to know a reply again. */
const OFFERED_CHARS = 130;

type Render = (quote: Quote) => string;
type Content = Required<Pick<Section, "body" | "passages">>;

function isSteer({ midRun, current }: UserMessage): boolean {
	return midRun && !current;
}

function rendererFor(messages: readonly UserMessage[]): Render {
	const answers = Map.groupBy(messages, ({ question, text }) => (question === undefined ? undefined : text));
	const isRoutine = ({ text, entryId }: UserMessage): boolean => {
		const same = answers.get(text) ?? [];
		return same.length >= ROUTINE_ANSWERS && entryId !== same.at(-1)?.entryId;
	};
	return ({ message, text }) => {
		const marks = [message.author, message.current && "current", isSteer(message) && "mid-run"].filter(Boolean);
		const question = questionNote(message, isRoutine(message) ? ROUTINE_QUESTION_CHARS : undefined);
		return labelled((marks.length > 0 ? `[${marks.join(", ")}]` : "-") + question, text);
	};
}

function contentOf({ older, newest, leftOut }: Selection, render: Render): Content {
	const kept = [...older, ...newest];
	if (kept.length + leftOut === 0) return { body: "", passages: [] };
	const legends = MARK_LEGENDS.flatMap(([applies, legend]) =>
		kept.some(({ message }) => applies(message)) ? legend : [],
	);
	const lines = [
		[LEGEND, ...legends].join(" "),
		...(older.length > 0 ? [OLDER_LEGEND, ...older.map(render)] : []),
		...(leftOut > 0 ? [leftOutNote(leftOut)] : []),
		...newest.map(render),
	];
	return { body: lines.join("\n"), passages: passagesFor(kept, render) };
}

/** The latest replies take the dialogue's part of `room`. The user's messages and the named ones share the rest. */
function select(
	messages: readonly UserMessage[],
	inForce: ReadonlySet<string>,
	room: number,
	forReplies: number,
): Selection {
	const render = rendererFor(messages);
	const replies = latestDialogue(messages, forReplies, render, USER_SHARE).filter(({ message, text }) => {
		// A named one has more room among the user's messages.
		return message.author && (text === message.text || !isAmong(message, inForce));
	});
	const shown = new Set(replies.map(({ message }) => message));
	const answers = new Set(messages.filter((_message, at) => shown.has(messages[at - 1] as UserMessage)));
	const own = withoutRepeats(
		messages.filter((message) => !message.author || (isAmong(message, inForce) && !shown.has(message))),
		(message) => (answers.has(message) ? message.entryId : undefined),
	);
	const taken = replies.reduce(
		(sum, quote) => sum + render(quote).length + 1,
		replies.length > 0 ? REPLY_LEGEND_CHARS : 0,
	);
	const budget = Math.min(room - taken, room - forReplies) - FRAME_CHARS;
	const { older, newest, leftOut } = selectWords(own, { budget, render, inForce });
	const places = new Map(messages.map((message, at) => [message.entryId, at]));
	const placeOf = ({ message }: Quote): number => places.get(message.entryId) ?? 0;
	return { older, leftOut, newest: [...newest, ...replies].sort((a, b) => placeOf(a) - placeOf(b)) };
}

/** The characters that the user's messages and the latest replies have a use for. */
export function carriedBudget(run: Run): number {
	return wordsBudget(run) + dialogueBudget(run);
}

function repliesPart(room: number, run: Run): number {
	return (room * dialogueBudget(run)) / carriedBudget(run);
}

/** Nothing while all of the messages fit, since then there is nothing to choose. */
export function wordsToOffer(run: Run): Offer | undefined {
	const all = dialogueOf(run);
	const inForce = new Set(inForceOf(run).ids);
	const room = Math.min(carriedBudget(run), run.shared(checkpointRoom)(run) - OTHER_CHARS);
	const { newest, leftOut } = select(all, inForce, room, repliesPart(room, run));
	const whole = new Set(newest.flatMap(({ message, text }) => (text === message.text ? message.entryId : [])));
	const isNameable = ({ author, text }: UserMessage): boolean => !!author && text.length >= NAMEABLE_CHARS;
	const hasChoice = all.some(
		(message) => isNameable(message) && (!whole.has(message.entryId) || isAmong(message, inForce)),
	);
	if (leftOut === 0 && !hasChoice) return undefined;
	const messages = all.filter((message) => (message.author ? isNameable(message) : leftOut > 0));
	const withId = ({ message, text }: Quote): string => {
		const mark = `[${message.entryId}]${message.author ? ` (${message.author})` : questionNote(message)}`;
		return labelled(mark, message.author ? shortLine(text, OFFERED_CHARS) : text);
	};
	const shorten = ({ author, text }: UserMessage): string => (author ? shortLine(text, OFFERED_CHARS + 1) : text);
	return { messages, inForce, budget: wordsBudget(run) * 2, render: withId, shorten };
}

/** The messages before the cut, within `room`. It records what it chose. */
function carry(messages: readonly UserMessage[], run: Run, room: number, forReplies: number): Content {
	const before = inForceOf(run);
	const earlier = new Set(before.ids);
	const choice = choiceOf(run);
	const holds = (message: UserMessage): boolean =>
		isAmong(message, choice && isAmong(message, choice.offered) ? choice.named : earlier);
	// A reply that is not among the messages is not for this caller to drop.
	const present = new Set(messages.flatMap(({ entryId, copies }) => [entryId, ...copies]));
	const ids = [...before.ids.filter((id) => !present.has(id)), ...messages.filter(holds).map(({ entryId }) => entryId)];

	const selection = select(messages, new Set(ids), room, forReplies);
	const { leftOut } = selection;
	const kept = [...selection.older, ...selection.newest].filter(({ message }) => !message.author);
	const shortened = kept.filter(({ message, text }) => text !== message.text).length;
	const tells = leftOut > 0 && !choice && !before.told;
	if (tells) run.warn(DROPPING_OUT);
	if (kept.length + leftOut > 0) run.record({ userWords: { carried: kept.length, shortened, leftOut } });
	if (leftOut + earlier.size + ids.length > 0) run.record({ wordsInForce: { v: 1, ids, told: before.told || tells } });
	return contentOf(selection, rendererFor(messages));
}

/** The user's messages before the cut, within their budget; empty if there are none. It records what it chose. */
export function carryWords(run: Run): string {
	const own = dialogueOf(run).filter(({ author }) => !author);
	return carry(own, run, wordsBudget(run), 0).body;
}

/** The user's messages, with the latest replies among them. */
export function carryAll(run: Run, room: number): Content {
	return carry(dialogueOf(run), run, room, repliesPart(room, run));
}

/** Only the latest dialogue, for a checkpoint that has no section of the user's messages. */
export function carryLatest(run: Run, room: number): Content {
	const messages = dialogueOf(run);
	const render = rendererFor(messages);
	const budget = Math.min(room, dialogueBudget(run)) - LEGEND.length - REPLY_LEGEND_CHARS;
	const latest = latestDialogue(messages, budget, render, run.draft.holds === WORDS_SECTION ? 0 : undefined);
	// Where the text quotes the user, only their short answers to these replies are said again.
	const isNeeded = ({ message, text }: Quote, at: number): boolean =>
		!!message.author ||
		run.draft.holds !== WORDS_SECTION ||
		(!!latest[at - 1]?.message.author && text.length <= OFFERED_CHARS && run.draft.text.includes(text));
	const newest = latest.filter(isNeeded);
	return contentOf(
		{ older: [], newest: newest.some(({ message }) => message.author) ? newest : [], leftOut: 0 },
		render,
	);
}
