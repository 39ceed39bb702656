/** One request that edits the state: an update with what happened since the last one, or a review. */
import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import { historyOf, type Run, type SpanMessage } from "../../../src/index.ts";
import {
	latestLedger,
	offerMessages,
	pointerTo,
	STATE_SOURCE,
	userMessages,
	warmRequest,
	wordsBudget,
} from "../../../src/kit/index.ts";
import { applyEdits, type Edit, parseEdits } from "./edits.ts";
import { reviewRequest, updateRequest } from "./prompt.ts";
import { notesBudget, renderNotes } from "./render.ts";
import { type Change, isNote, type Pointer, type State, withChanges } from "./state.ts";

const MIN_ANSWER_TOKENS = 1000;
/** A review aims this far below the limit, and the next waits until the state has grown by a quarter. */
const REVIEW_TARGET = 0.65;
const REVIEW_REGROWTH = 1.25;

export interface Options {
	readonly reviewAtChars: number;
	readonly maxAnswerTokens: number;
	readonly attemptTimeoutMs?: number;
}

type Instruction = (holds: (entryId: string) => boolean) => string;

/** No request can be made on the cached prefix. Nothing was sent, and nothing is wrong with the model. */
export class ColdCache extends Error {}

/** The messages that the state does not account for. `live` is the branch that the state was read from. */
export function pendingOf(state: State, live: readonly SessionEntry[], { session }: Run): SpanMessage[] {
	const covered = new Set(live.slice(0, live.findLastIndex(({ id }) => id === state.through) + 1).map(({ id }) => id));
	return historyOf({ branch: session.branch.filter(({ id }) => !covered.has(id)) });
}

/** The messages that a fallback summary kept stay until the model says otherwise: its silence must not lose a rule. */
function carriedItems(state: State, fresh: ReadonlySet<string>, { session }: Run): Pointer[] {
	const kept = latestLedger(session.branch)?.kept ?? [];
	return kept.filter((id) => fresh.has(id) && !state.items.has(id)).map((id) => ({ id, kind: "carried" }));
}

/** `orBefore` is the entry to stop at if not all of the conversation can be sent. */
async function ask(instruction: Instruction, run: Run, options: Options, orBefore?: string): Promise<Edit[]> {
	const { maxAnswerTokens } = options;
	const addition = { name: STATE_SOURCE, instruction, minAnswerTokens: MIN_ANSWER_TOKENS, maxAnswerTokens };
	let request = warmRequest(run, addition);
	if (typeof request === "string" && orBefore) request = warmRequest(run, { ...addition, beforeEntryId: orBefore });
	if (typeof request === "string") throw new ColdCache(request);
	const { text, response, failure } = await run.complete({ ...request, timeoutMs: options.attemptTimeoutMs });
	if (failure) throw new (failure.kind === "skipped" ? ColdCache : Error)(failure.message);
	if (response?.content.some(({ type }) => type === "toolCall")) throw new Error("the model called a tool");
	if (response?.stopReason !== "stop") throw new Error("the answer was cut off");
	return parseEdits(text);
}

/** Throws unless the whole answer can be applied. */
export async function update(
	before: State,
	pending: readonly SpanMessage[],
	run: Run,
	options: Options,
): Promise<Change> {
	const { session, span } = run;
	const inContext = new Set(session.context.map(({ sourceEntry }) => sourceEntry.id));
	const hasNewSummary =
		session.context[0]?.sourceEntry.type === "compaction" &&
		(!before.through || pending.some(({ entryId }) => !inContext.has(entryId)));
	const messages = userMessages(run);
	const fresh = new Set(pending.map(({ entryId }) => entryId));
	const carried = carriedItems(before, fresh, run);
	const state = withChanges(before, [{ v: 1, items: carried }]);
	const unseen = messages.filter(({ entryId }) => fresh.has(entryId) && !state.items.has(entryId));
	const offered = (await offerMessages({ messages: unseen, budget: wordsBudget(run) })).body;
	const from = before.through && pointerTo(pending.find(pointerTo));

	let through: string | undefined;
	const instruction: Instruction = (holds) => {
		through = pending.findLast(({ entryId }) => holds(entryId))?.entryId;
		return updateRequest(state, { from, hasNewSummary, offered }, run);
	};
	// At a compaction, a large result that came after the cut may leave no room. It can wait for the next update.
	const edits = await ask(instruction, run, options, span.firstKeptEntryId);
	const items = applyEdits(state, edits, { all: messages.map(({ entryId }) => entryId), fresh });
	if (hasNewSummary && !items.some(isNote)) throw new Error("the answer takes nothing from the earlier summary");
	const edited = new Set(items.map(({ id }) => id));
	return { v: 1, through, items: [...carried.filter(({ id }) => !edited.has(id)), ...items] };
}

/** Nothing unless the state is due for a review. One that fails is recorded too, so that it is not paid for again. */
export async function review(state: State, run: Run, options: Options): Promise<Change | undefined> {
	const sizeOf = (measured: State): number => renderNotes(measured, Infinity).length;
	const limit = Math.min(options.reviewAtChars, notesBudget(run));
	if (sizeOf(state) <= Math.max(limit, (state.reviewedChars ?? 0) * REVIEW_REGROWTH)) return undefined;
	const target = Math.round((limit * REVIEW_TARGET) / 100) * 100;
	try {
		const edits = await ask(() => reviewRequest(state, target, run), run, options);
		const change: Change = { v: 1, items: applyEdits(state, edits, undefined) };
		const reviewedChars = sizeOf(withChanges(state, [change]));
		if (reviewedChars === 0) throw new Error("the review closes everything");
		return { ...change, reviewedChars };
	} catch (error) {
		run.signal.throwIfAborted();
		return error instanceof ColdCache ? undefined : { v: 1, items: [], reviewedChars: sizeOf(state) };
	}
}
