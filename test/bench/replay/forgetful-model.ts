/** The model behind summaries and state updates. Its answers are valid, and hold nothing of the conversation. */
import type { LoopbackProvider } from "../../bed/provider/provider.ts";
import { type RecordedRequest, summaryText } from "../../bed/standalone.ts";

export const SUMMARY_WORDS = 1500;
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

/** An answer takes time in proportion to its words. Each summary bears a mark, by which it can be traced. */
export function installForgetfulModel(provider: LoopbackProvider, summaryMs: number) {
	const drafts: { mark: string; request: RecordedRequest }[] = [];
	const builtUpon = new Set<string>();
	provider.summary.always((request) => {
		const mark = `(draft ${drafts.length + 1})`;
		drafts.push({ mark, request });
		for (const earlier of marksIn(request.text)) builtUpon.add(earlier);
		return { text: summaryText({ words: SUMMARY_WORDS, goal: `Carry on. ${mark}` }), delayMs: summaryMs };
	});
	provider.state.always(({ lastText }) => {
		const text = JSON.stringify({ edits: stateEdits(lastText) });
		return { text, delayMs: (summaryMs * text.split(" ").length) / SUMMARY_WORDS };
	});
	return { drafts, builtUpon };
}
