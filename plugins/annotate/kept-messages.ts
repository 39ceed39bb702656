import { definePlugin, head, type Run, type Section } from "../../src/index.ts";
import {
	askWhichHold,
	choiceOf,
	isAmong,
	LEDGER_LEGEND,
	type LedgerRecord,
	latestLedger,
	ledgerOf,
	maskMessages,
	passagesFor,
	recordSelfCompact,
	STATE_SOURCE,
	stamped,
	type UserMessage,
	userMessages,
	wordsBudget,
} from "../../src/kit/index.ts";

const START_CHARS = 2000;
const TITLE = "User messages, verbatim (carried across compactions; newest last)";

/** A message from before a dropped one counts only if it was kept then: the dropped one may have lifted its rule. */
function candidatesOf(run: Run): UserMessage[] {
	const ledger = latestLedger(run.session.branch);
	const [kept, dropped] = [new Set(ledger?.kept), new Set(ledger?.dropped)];
	const messages = userMessages(run, run.span.firstKeptEntryId);
	const lastDropped = messages.findLastIndex(({ entryId }) => dropped.has(entryId));
	return messages.filter((message, index) => index > lastDropped || message.unanswered || isAmong(message, kept));
}

/** The request that is being worked on, and what the summarizer named at this compaction or else at the last. */
function inForceOf(messages: readonly UserMessage[], run: Run, named?: ReadonlySet<string>): Set<string> {
	const ledger = latestLedger(run.session.branch);
	const open = messages.filter(({ unanswered }) => unanswered).map(({ entryId }) => entryId);
	return new Set([...open, ...(named ?? (ledger?.selected === "model" ? ledger.kept : []))]);
}

function startOf({ text, unanswered }: UserMessage, gap: (length: number) => string): string {
	const start = unanswered ? text : head(text, START_CHARS);
	return start === text ? text : `${start} ${gap(text.length - start.length)}`;
}

function carry(sections: readonly Section[], run: Run): [Pick<Section, "body" | "passages">, LedgerRecord] {
	const isState = run.draft.source === STATE_SOURCE;
	const { offered = new Set<string>(), named } = choiceOf(run) ?? {};
	const candidates = candidatesOf(run);
	const inForce = inForceOf(candidates, run, named);
	const dropped = [...offered].filter((id) => !inForce.has(id));
	// The project state quotes some, and one that stands there whole is not quoted again.
	const isQuoted = (message: UserMessage): boolean =>
		sections.some(
			({ body }) => body.includes(message.entryId) && body.includes(stamped({ message, text: message.text })),
		);
	const applies = (message: UserMessage): boolean => !isState && (!named || isAmong(message, named));
	const messages = candidates.filter((message) => message.unanswered || (applies(message) && !isQuoted(message)));
	const budget = wordsBudget(run) - LEDGER_LEGEND.length - 1;
	const unseen = named ? Math.max(0, candidates.length - offered.size) : 0;
	const { body, kept, leftOut } = ledgerOf(messages, { budget, inForce, shorten: startOf, unseen });
	const record: LedgerRecord = {
		messages: kept.length,
		characters: kept.reduce((sum, { text }) => sum + text.length, 0),
		leftOut,
		selected: isState ? "state" : named ? "model" : "all",
		kept: kept.map(({ message }) => message.entryId),
		dropped: [...new Set([...(latestLedger(run.session.branch)?.dropped ?? []), ...dropped])],
	};
	return [{ body: body && `${LEDGER_LEGEND}\n${body}`, passages: passagesFor(kept, stamped) }, record];
}

/** Lets any summarizer name the user's messages that still apply, and copies those and the current request. */
export default definePlugin({
	name: "kept-messages",
	apply(hooks) {
		askWhichHold(hooks, (run) => {
			const messages = candidatesOf(run);
			return { messages, inForce: inForceOf(messages, run), budget: wordsBudget(run) };
		});
		hooks.annotate.before((_sections, run) => maskMessages(run));
		// Not a declared section, since it has to see those before it.
		hooks.annotate.tap((sections, run) => {
			const [content, ledger] = carry(sections, run);
			recordSelfCompact(run, { ledger });
			const budget = content.body.length;
			return budget > 0 ? [...sections, { id: "user-messages", title: TITLE, ...content, budget }] : sections;
		});
	},
});
