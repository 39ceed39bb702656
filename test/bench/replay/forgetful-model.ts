/** The model behind summaries and state updates. Its answers are valid, and hold nothing of the conversation. */
import assert from "node:assert/strict";
import type { LoopbackProvider } from "../../bed/provider/provider.ts";
import { type RecordedRequest, summaryText } from "../../bed/standalone.ts";
import { Random } from "../../soak/random.ts";

/** Characters, as real models wrote them. Pi's summary grows, here up to the largest that was seen. */
const WRITTEN = { perWord: 6.6, perLogWord: 5.8, besideLog: 2300, pi: 5600, piGrowth: 4000, piMost: 21_000 };
/** Assumed: Pi's second summary, of the start of a turn that it splits. */
const TURN_PREFIX_CHARS = 2000;
/** Of the output limit, so that no answer is cut off. */
const MOST_OF_LIMIT = 0.8;
/** Ours are asked for no more, so a longer one of Pi's would flatter them. */
const MOST_OF_WINDOW = 0.1;
const LETTERS = [..."abcdefghijklmnopqrstuvwxyz"];
export const LOG_TOPIC = "Nothing of note";
const SUMMARY_WORDS = 1500;
const STATE_NOTE = "The work went ahead step by step without anything worth noting.";
const NOTES_PER_UPDATE = 3;

export const isSummary = ({ kind }: RecordedRequest) => kind === "summary" || kind === "pi-summary";
export const marksIn = (text: string) => text.match(/\(draft \d+\)/g) ?? [];

/** Rewrites the open work and adds facts; a review closes all but the open work. It never cites a rule. */
function stateEdits(request: string) {
	if (request.includes("It has grown too large")) {
		return [...new Set(request.match(/\bf\d+\b/g))].map((id) => ({ op: "resolve", id }));
	}
	const work = /\bw1\b/.test(request.split("# The user's new messages")[0]);
	const facts = Array(NOTES_PER_UPDATE - 1).fill({ op: "add", kind: "fact", text: STATE_NOTE });
	return [{ ...(work ? { op: "update", id: "w1" } : { op: "add", kind: "work" }), text: STATE_NOTE }, ...facts];
}

/** Random words, since text that repeats itself is rejected. */
function filler(chars: number, draft: number): string {
	const random = new Random(draft + chars);
	const word = () => Array.from({ length: random.between(2, 7) }, () => random.pick(LETTERS)).join("");
	let text = "";
	while (text.length < chars) text += `- ${Array.from({ length: 14 }, word).join(" ")}\n`;
	return text.slice(0, Math.max(0, chars)).trimEnd();
}

/** A third of the lines last, as the request asks. */
const marked = (log: string) =>
	log
		.split("\n")
		.map((line, at) => (at % 3 === 0 ? line.replace("-", "!") : line))
		.join("\n");

function sections(chars: number, draft: number): string {
	const goal = `Carry on. (draft ${draft})`;
	return summaryText({ goal, progress: filler(chars - summaryText({ goal, progress: "" }).length, draft) || "None." });
}

function ourSummary({ lastText }: RecordedRequest, draft: number): string {
	const instruction = lastText.slice(lastText.indexOf("<checkpoint-request>"));
	const asked = (pattern: RegExp) => Number(pattern.exec(instruction)?.[1].replace(",", ""));
	const sectionChars = asked(/(?:Aim for|[Tt]ake) about ([\d,]+) words/) * WRITTEN.perWord;
	assert(sectionChars, "The summary request names no length that the benchmark can read.");
	if (!instruction.includes("<log>")) return sections(sectionChars, draft);
	const logChars = asked(/<\/log>, in about ([\d,]+) words/) * WRITTEN.perLogWord;
	assert(logChars, "The summary request names no length of the log that the benchmark can read.");
	return `${sections(Math.min(sectionChars, WRITTEN.besideLog), draft)}\n\n<log>\n${LOG_TOPIC}\n${marked(filler(logChars, draft))}\n</log>`;
}

/** A summary takes `summaryMs`, and bears a mark by which it can be traced. */
export function installForgetfulModel(provider: LoopbackProvider, summaryMs: number, contextWindow: number) {
	const drafts: { mark: string; request: RecordedRequest }[] = [];
	const builtUpon = new Set<string>();
	let piChars = WRITTEN.pi;
	const piSummary = ({ lastText, maxTokens = Infinity }: RecordedRequest, draft: number) => {
		const isOfHistory = lastText.includes("## Goal") && !lastText.includes("## Original Request");
		const chars = isOfHistory ? piChars : TURN_PREFIX_CHARS;
		if (isOfHistory) piChars = Math.min(piChars + WRITTEN.piGrowth, WRITTEN.piMost);
		return sections(Math.min(chars, maxTokens * 4 * MOST_OF_LIMIT, contextWindow * 4 * MOST_OF_WINDOW), draft);
	};
	provider.summary.always((request) => {
		const mark = `(draft ${drafts.length + 1})`;
		drafts.push({ mark, request });
		for (const earlier of marksIn(request.text)) builtUpon.add(earlier);
		const write = request.kind === "summary" ? ourSummary : piSummary;
		return { text: write(request, drafts.length), delayMs: summaryMs };
	});
	provider.state.always(({ lastText }) => {
		const text = JSON.stringify({ edits: stateEdits(lastText) });
		return { text, delayMs: (summaryMs * text.split(" ").length) / SUMMARY_WORDS };
	});
	return { drafts, builtUpon };
}
