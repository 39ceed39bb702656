/** What the summarizer is asked when it writes a log too. The sections then hold only the present. */
import { estimatedTokens, type Run } from "../../../src/index.ts";
import { type Brief, brief, loggedParts, targetWords } from "../../../src/kit/index.ts";

const SECTION_WORDS = 450;
/** For 100,000 tokens of conversation. A shorter part gets more words for each token, and a longer one fewer. */
const LOG_WORDS = 1800;
const GROWTH = 0.75;
const MOST_LOG_WORDS = 2000;
/** So that about three parts fit whole, at seven characters a word. */
const CHARS_PER_WORD_ASKED = 21;

const SECTIONS = [
	"What the user wants, and each rule that still applies, in a line. The user's messages are kept word for word beside this, so quote none. Only the user sets rules.",
	"Done: one line for each finished piece of work. In progress: with counts, such as 7 of 12 files. Blocked: and on what.",
	"Uncommitted or unfinished changes only.",
	"Unresolved errors only, in their exact words.",
	"Choices that bind the work ahead. No risks or guesses that nobody raised.",
	'Where the work stands at the cut, every request still open, and any question that awaits the user. End with "Next action (model\'s plan):" and one single step. Call a step approved only if the user approved it.',
];

/** Of a part without a log, the sections are the only account. */
function isAllLogged({ session, span }: Run): boolean {
	const again = span.messages[0]?.entryId;
	return loggedParts(session.branch).every(({ log, firstEntryId }) => log !== undefined || firstEntryId === again);
}

/** Both shrink alike where the window or the output limit would be crowded. */
function lengths(run: Run, room: number): { sections: number; log: number } {
	const tokens = estimatedTokens(
		run.span.messages.map(({ message }) => message),
		run.session.tokenRatio,
	);
	const log = Math.min(LOG_WORDS * (tokens / 100_000) ** GROWTH, MOST_LOG_WORDS, room / CHARS_PER_WORD_ASKED);
	const sections = isAllLogged(run) ? (run.settings.summaryWords ?? SECTION_WORDS) : brief(run).words;
	const share = Math.min(1, targetWords(run, sections + log + 50) / (sections + log));
	const rounded = (words: number): number => Math.max(50, Math.round((words * share) / 50) * 50);
	return { sections: rounded(sections), log: rounded(log) };
}

export function briefBesideLog(run: Run, room: number): Brief {
	return { ...brief(run), ...(isAllLogged(run) && { sections: SECTIONS }), words: lengths(run, room).sections };
}

export function logInstruction(run: Run, room: number): string {
	const words = lengths(run, room).log;
	return [
		`After the sections, write the log between <log> and </log>, in about ${words} words, which is some ${Math.ceil(words / 22)} lines; fewer only if little happened. It is kept unchanged from now on, and will be all that the agent knows of this part. Log only what no earlier log covers, and give the start of it as much room as the end.`,
		"Its first line names the topics in a dozen words. Then one terse line for each event, in order, with no markup:",
		"- what the agent proposed or asked, with the options, and what the user picked, refused or corrected",
		"- each decision, with its reason and what was rejected",
		"- each error or failed attempt: its key words, its cause, its fix",
		"- what was built or changed, and where",
		"- what was found out: the answers that the agent gave, and telling facts in files and output",
		"A line is worth its specifics: names, values, defaults, limits, counts, versions, hashes. Never write that something was discussed, checked or fixed without saying what came of it. Skip routine steps, leave out articles and filler and secrets, shorten paths to the file's name, and do not copy the user's messages.",
		'Start about a third of the lines, and no more, with "! ": those that will still matter days later, such as what the user chose or refused, a decision with its reason, how the system works, and a trap that can recur. In time only these are kept, so each must be clear without its neighbours.',
	].join("\n");
}
