import { Type } from "typebox";
import { type Draft, definePlugin, plainText, type Run } from "../../src/index.ts";
import { brief, canRecall, isLoop, loggedParts } from "../../src/kit/index.ts";
import { splitLog } from "./log/answer.ts";
import { briefWithLog } from "./log/prompt.ts";
import { renderLog } from "./log/render.ts";

const WINDOW_SHARE = 0.1;
/** In a smaller window the share shrinks too, since the system prompt and the kept messages take more of it. */
const ROOMY_WINDOW = 48_000;
/** The log gives way to keep a checkpoint under 10,000 tokens, but only down to this share of its room. */
const CHECKPOINT_CHARS = 38_800;
const LEAST_SHARE = 0.6;
/** Its legend and a line or two. */
const SMALLEST_BUDGET = 600;
/** So that about three parts fit whole, at seven characters a word. */
const CHARS_PER_WORD_ASKED = 21;

/** The logs of the stretches before the last, by the first entry of each. */
function earlierStretches(): { firstEntryId: string | undefined; log: string }[] {
	return [];
}

/** Whether the log is back in the draft's text, from which the final validation takes it again. */
function rejoined(): { is: boolean } {
	return { is: false };
}

function logOf(draft: Draft, run: Run): string {
	const last = draft.data?.log;
	if (typeof last !== "string") return "";
	// A draft of the whole span may follow stretches that were given up.
	const earlier = draft.raw ? [] : run.shared(earlierStretches);
	const all = [...earlier, { firstEntryId: run.stretches.at(-1)?.items[0]?.entryId, log: last }];
	if (!all.some(({ log }) => log)) return "";
	return all.map(({ firstEntryId, log }) => log || `(Not logged: what starts at id ${firstEntryId}.)`).join("\n");
}

/** Has the summarizer log what it replaces, and keeps each log word for word: a summary of a summary forgets. */
export default definePlugin({
	name: "log",
	options: Type.Object({
		maxChars: Type.Integer({
			default: 28_000,
			minimum: 1000,
			description: "The most that the log takes of a checkpoint.",
		}),
	}),
	apply(hooks, { maxChars }) {
		const roomOf = (run: Run): number =>
			run.room(WINDOW_SHARE * Math.min(1, (run.session.model?.contextWindow || Infinity) / ROOMY_WINDOW), maxChars);
		hooks.provide(brief, (run) =>
			run.trigger.reason === "branch" ? brief(run) : briefWithLog(run, brief(run), roomOf(run) / CHARS_PER_WORD_ASKED),
		);

		// A later step that rewrites the text, to scrub it for one, must reach all that the model wrote.
		hooks.summarize.after((draft, run) => {
			const log = logOf(draft, run);
			if (!log) return draft;
			run.shared(rejoined).is = true;
			return { ...draft, data: { ...draft.data, log: "" }, text: `${draft.text}\n\n<log>\n${log}\n</log>` };
		});
		hooks.validate.before((verdict, run) => {
			if (!verdict.response && verdict.draft.format !== "edited" && !run.shared(rejoined).is) return verdict;
			const { text, log } = splitLog(verdict.draft.text);
			const data = { ...verdict.draft.data, log: isLoop(log) ? "" : plainText(log) };
			return { ...verdict, draft: { ...verdict.draft, text, data } };
		});
		hooks.validate.after(({ draft, partial, problems }, run) => {
			if (!partial || problems.length > 0) return;
			const earlier = run.shared(earlierStretches);
			const firstEntryId = partial.items[0]?.entryId;
			// A stretch comes again if a later validator rejects it, or another summarizer starts over.
			const again = earlier.findIndex((one) => one.firstEntryId === firstEntryId);
			if (again >= 0) earlier.length = again;
			earlier.push({ firstEntryId, log: String(draft.data?.log ?? "") });
		});

		hooks.annotate.tap((sections, run) => {
			const { span, session, host, draft } = run;
			if (run.trigger.reason === "branch") return sections;
			const text = String(draft.data?.log ?? "");
			const own = text ? { firstEntryId: span.messages[0]?.entryId, text } : undefined;
			if (own) run.record({ log: { v: 1, ...own } });
			const parts = loggedParts(session.branch, { firstKeptEntryId: span.firstKeptEntryId, ...own });
			if (parts.length === 0) return sections;
			const taken = sections.reduce((sum, { body }) => sum + body.length, draft.text.length);
			const fitted = Math.min(roomOf(run), Math.max(roomOf(run) * LEAST_SHARE, CHECKPOINT_CHARS - taken));
			const body = renderLog(parts, Math.max(SMALLEST_BUDGET, fitted), !!host && canRecall(host.pi));
			return [{ id: "log", title: "Log", body, budget: body.length }, ...sections];
		});
	},
});
