import { definePlugin, type Run, type Section, type Trigger } from "../../src/index.ts";
import { type LedgerRecord, latestLedger, STATE_SOURCE, selfCompactRecorder } from "../shared/self-compact.ts";
import { WORTH } from "../shared/user-words/message-excerpt.ts";
import { gistOf, offerMessages, ruleLikeness } from "../shared/user-words/message-offer.ts";
import {
	fitLedger,
	LEDGER_LEGEND,
	type Ledger,
	LONG_MESSAGE_CHARS,
	type Quote,
	renderQuote,
	startOf,
	type UserMessage,
	userMessages,
	whole,
} from "../shared/user-words/user-ledger.ts";
import { readKeepLine, withKeepQuestion, withoutKeepLine } from "./kept-messages/keep-line.ts";

const BUDGET_SHARE = 0.06;
const BUDGET_CEILING = 48_000;
/** Where the project state quotes messages. One that stands there whole is not quoted again. */
const STATE_SECTIONS = ["rules", "carried-messages"];
const TITLE = "User messages, verbatim (carried across compactions; newest last)";

/** What the summarizer of one compaction was offered, and what its latest answer named. */
interface Choice {
	readonly offer: Ledger;
	named?: ReadonlySet<string>;
}

function candidatesOf({ session, span }: Run): UserMessage[] {
	const dropped = new Set(latestLedger(session.branch)?.dropped);
	return userMessages(session, span.firstKeptEntryId).filter(
		({ entryId, current }) => current || !dropped.has(entryId),
	);
}

/** Only a message that the model was shown can be dropped, and never the request that is being worked on. */
function droppedBy({ offer, named }: Choice): string[] {
	const shown = offer.kept.map(({ message }) => message);
	return named
		? shown.filter(({ entryId, current }) => !current && !named.has(entryId)).map(({ entryId }) => entryId)
		: [];
}

function fit(messages: readonly UserMessage[], budget: number): Ledger {
	const currentChars = budget / 2 / messages.filter(({ current }) => current).length;
	const quoteOf = (message: UserMessage): Quote =>
		message.current
			? gistOf(message, currentChars, WORTH.pasted)
			: startOf(whole(message), Math.min(LONG_MESSAGE_CHARS, budget / 2));
	// The opening message sets the terms of a session, however it is worded.
	const priority = (quote: Quote): number => ruleLikeness(quote) + Number(quote.message === messages[0]);
	return fitLedger(messages.map(quoteOf), budget, priority);
}

function carry(sections: readonly Section[], choice: Choice | undefined, run: Run): [string, LedgerRecord] {
	const isState = run.draft.source === STATE_SOURCE;
	const dropped = new Set(choice && !isState ? droppedBy(choice) : []);
	const elsewhere = sections.filter(({ id }) => STATE_SECTIONS.includes(id));
	const isQuoted = (message: UserMessage): boolean =>
		elsewhere.some(({ body }) => body.includes(message.entryId) && body.includes(renderQuote(whole(message))));
	const messages = candidatesOf(run).filter(
		(message) => message.current || !(isState || dropped.has(message.entryId) || isQuoted(message)),
	);
	const { body, kept, leftOut } = fit(messages, run.room(BUDGET_SHARE, BUDGET_CEILING) - LEDGER_LEGEND.length - 1);
	const record: LedgerRecord = {
		messages: kept.length,
		characters: kept.reduce((sum, { text }) => sum + text.length, 0),
		leftOut,
		selected: isState ? "state" : choice?.named ? "model" : "all",
		kept: kept.map(({ message }) => message.entryId),
		dropped: [...new Set([...(latestLedger(run.session.branch)?.dropped ?? []), ...dropped])],
	};
	return [body && `${LEDGER_LEGEND}\n${body}`, record];
}

/** Lets any summarizer name the user's messages that still apply, and copies those and the current request. */
export default definePlugin({
	name: "kept-messages",
	apply(hooks) {
		const record = selfCompactRecorder(hooks);
		const choices = new WeakMap<Trigger, Choice>();

		hooks.request.tap(async (request, run) => {
			if (request.name === STATE_SOURCE || run.span.messages.length === 0) return request;
			const choice = choices.get(run.trigger) ?? { offer: await offerMessages(candidatesOf(run), run) };
			const asked = choice.offer.kept.length > 0 ? withKeepQuestion(request, choice.offer.body) : undefined;
			if (asked) choices.set(run.trigger, choice);
			return asked;
		});

		hooks.validate.before((verdict, run) => {
			const { draft, problems } = verdict;
			const choice = choices.get(run.trigger);
			if (!choice) return verdict;
			choice.named = readKeepLine(draft.text, new Set(userMessages(run.session).map(({ entryId }) => entryId)));
			const text = withoutKeepLine(draft.text);
			const isBare = !text && problems.length === 0;
			return { ...verdict, draft: { ...draft, text }, problems: isBare ? ["the summary is empty"] : problems };
		});

		hooks.annotate.tap((sections, run) => {
			const [body, ledger] = carry(sections, choices.get(run.trigger), run);
			record(run, { ledger });
			return body ? [...sections, { id: "user-messages", title: TITLE, body, budget: body.length }] : sections;
		});
	},
});
