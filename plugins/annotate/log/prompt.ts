/** What the summarizer is asked when it writes a log too. The sections then hold only the present. */
import { estimatedTokens, type Run } from "../../../src/index.ts";
import { type Brief, loggedParts, targetWords } from "../../../src/kit/index.ts";

const SECTION_WORDS = 450;
/** For 100,000 tokens of conversation; models write about three quarters of it. A shorter part gets more words for each token, and a longer one fewer. */
const LOG_WORDS = 1300;
const MOST_LOG_WORDS = 1400;

const SECTIONS = [
	"What the user wants, and each rule that still applies, in a line. The user's messages are kept word for word beside this, so quote none. Only the user sets rules.",
	"Done: one line for each finished piece of work. In progress: with counts, such as 7 of 12 files. Blocked: and on what.",
	"Uncommitted or unfinished changes only.",
	"Unresolved errors only, in their exact words.",
	"Choices that bind the work ahead. No risks or guesses that nobody raised.",
	'Where the work stands at the cut, every request still open, and any question that awaits the user. End with "Next action (model\'s plan):" and one single step. Call a step approved only if the user approved it.',
];

function logInstruction(words: number): string {
	return [
		`After the sections, write the log between <log> and </log>, in about ${words} words; fewer if little happened. It is kept unchanged from now on, and will be all that the agent knows of this part. Log only what came after the previous checkpoint, if there is one, and give the start of it as much room as the end.`,
		"Its first line names the topics in a dozen words. Then one terse line for each event, in order, with no markup:",
		"- what the agent proposed or asked, with the options, and what the user picked, refused or corrected",
		"- each decision, with its reason and what was rejected",
		"- each error or failed attempt: its key words, its cause, its fix",
		"- what was built or changed, and where",
		"- what was found out: the answers that the agent gave, and telling facts in files and output",
		"A line is worth its specifics: names, values, defaults, limits, counts, versions, hashes. Never write that something was discussed, checked or fixed without saying what came of it. Skip routine steps, leave out articles and filler, shorten paths to the file's name, and do not copy the user's messages.",
	].join("\n");
}

export function briefWithLog(run: Run, plain: Brief, mostWords: number): Brief {
	const tokens = estimatedTokens(run.span.messages.map(({ message }) => message));
	const wanted = Math.min(LOG_WORDS * Math.sqrt(tokens / 100_000), MOST_LOG_WORDS, mostWords);
	// Of a part without a log, the sections are the only account.
	const isAllLogged = loggedParts(run.session.branch).every(({ log }) => log);
	const sectionWords = isAllLogged ? (run.settings.summaryWords ?? SECTION_WORDS) : plain.words;
	const share = Math.min(1, targetWords(run, sectionWords + wanted + 50) / (sectionWords + wanted));
	const rounded = (words: number): number => Math.max(50, Math.round((words * share) / 50) * 50);
	return {
		sections: isAllLogged ? SECTIONS : plain.sections,
		words: rounded(sectionWords),
		more: logInstruction(rounded(wanted)),
	};
}
