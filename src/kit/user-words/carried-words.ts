/** The user's messages as a checkpoint carries them: with as little around each as keeps it apart from the next. */

import { storedDetails } from "../../pipeline/record.ts";
import type { Run } from "../../pipeline/run.ts";
import { fieldsOf } from "../../text/fields.ts";
import { choiceOf, type Offer } from "./keep-line.ts";
import { labelled, leftOutNote, NOTE_CHARS, questionNote } from "./ledger.ts";
import { type Quote, type Selection, selectWords, wordsBudget } from "./selection.ts";
import { isAmong, type UserMessage, userMessages } from "./user-messages.ts";

const LEGEND =
	"Oldest first. These are history, not work to do again, but a rule holds until a later message changes it.";
const CURRENT_LEGEND = 'One marked "current" had no final answer yet.';
const STEER_LEGEND = 'One marked "mid-run" came during that work, and may or may not be done.';
const OLDER_LEGEND = "A model judged these still in force. Messages that followed them are missing:";
const DROPPING_OUT =
	"Your older messages no longer fit the checkpoint and are dropping out of it. " +
	"To keep a rule for good, run /smart-compaction pin <text>.";

/** `details.wordsInForce`. */
interface InForce {
	readonly v: 1;
	readonly ids: readonly string[];
	/** The user has been told that messages are dropping out. */
	readonly told: boolean;
}

/** From our latest checkpoint that has it, so that it outlives a compaction by Pi or a change of preset. */
function storedInForce({ session }: Run): InForce {
	const stored = session.branch.flatMap((entry) => (storedDetails(entry)?.wordsInForce as InForce | undefined) ?? []);
	return stored.findLast((one) => fieldsOf(one).v === 1 && Array.isArray(one.ids)) ?? { v: 1, ids: [], told: false };
}

function isSteer({ midRun, current }: UserMessage): boolean {
	return midRun && !current;
}

function render({ message, text }: Quote): string {
	return labelled((message.current ? "[current]" : isSteer(message) ? "[mid-run]" : "-") + questionNote(message), text);
}

function select(messages: readonly UserMessage[], inForce: ReadonlySet<string>, run: Run): Selection {
	const frame = [LEGEND, CURRENT_LEGEND, STEER_LEGEND, OLDER_LEGEND].join(" ").length + NOTE_CHARS;
	return selectWords(messages, { budget: wordsBudget(run) - frame, render, inForce });
}

/** Nothing while all of the messages fit, since then there is nothing to choose. */
export function wordsToOffer(run: Run): Offer | undefined {
	const messages = userMessages(run, run.span.firstKeptEntryId);
	const inForce = new Set(storedInForce(run).ids);
	if (select(messages, inForce, run).leftOut === 0) return undefined;
	const withId = ({ message, text }: Quote): string => labelled(`[${message.entryId}]${questionNote(message)}`, text);
	return { messages, inForce, budget: wordsBudget(run) * 2, render: withId };
}

/** The user's messages before the cut, within the budget; empty if there are none. It records what it chose. */
export function carryWords(run: Run): string {
	const said = userMessages(run, run.span.firstKeptEntryId);
	if (said.length === 0) return "";
	// No request is under way on a branch that the user has left.
	const messages =
		run.trigger.reason === "branch" ? said.map((one) => ({ ...one, current: false, midRun: false })) : said;
	const before = storedInForce(run);
	const earlier = new Set(before.ids);
	const choice = choiceOf(run);
	const holds = (message: UserMessage): boolean =>
		isAmong(message, choice && isAmong(message, choice.offered) ? choice.named : earlier);
	const ids = messages.filter(holds).map(({ entryId }) => entryId);

	const { older, newest, leftOut } = select(messages, new Set(ids), run);
	const kept = [...older, ...newest];
	const shortened = kept.filter(({ message, text }) => text !== message.text).length;
	const tells = leftOut > 0 && !choice && !before.told;
	if (tells) run.warn(DROPPING_OUT);
	run.record({ userWords: { carried: kept.length, shortened, leftOut } });
	if (leftOut > 0 || earlier.size > 0) run.record({ wordsInForce: { v: 1, ids, told: before.told || tells } });
	const has = (isKind: (message: UserMessage) => boolean): boolean => kept.some(({ message }) => isKind(message));
	return [
		[LEGEND, has((message) => message.current) && CURRENT_LEGEND, has(isSteer) && STEER_LEGEND]
			.filter(Boolean)
			.join(" "),
		...(older.length > 0 ? [OLDER_LEGEND, ...older.map(render)] : []),
		...(leftOut > 0 ? [leftOutNote(leftOut)] : []),
		...newest.map(render),
	].join("\n");
}
