import { DEFAULT_COMPACTION_SETTINGS, type ExtensionContext } from "@earendil-works/pi-coding-agent";
import {
	conversationOf,
	definePlugin,
	findCut,
	formatCount,
	type Host,
	type Limits,
	type Moment,
	piCompaction,
	type Run,
	type Settings,
	type Span,
	splitAt,
} from "../../src/index.ts";
import { checkpointRoom, limitsOf, parseAmount } from "../../src/kit/index.ts";

const USUAL_START = 120_000;
const USUAL_CHECKPOINT = 10_000;
/** Of the start: the most for the checkpoint with the kept messages, and for those alone. */
const COMPACTED_SHARE = 0.6;
const KEPT_SHARE = 0.25;
/** One huge message among the kept ones must not cost the checkpoint all that it carries. */
const LEAST_SHARE = 0.15;
/** What the agent may add while a draft is written: a dozen large turns, or a quarter of a lower limit. */
const HEADROOM_TOKENS = 32_000;
const HEADROOM_SHARE = 0.25;
/** In such a window a compacted context takes half of the room, and an early start would use up the rest. */
const SMALL_WINDOW = 80_000;
const SMALL_HEADROOM_SHARE = 1 / 12;
/** A run that ends this close to the start is worth drafting for while the cache is warm. */
const NEAR_SHARE = 0.85;
const STATES = { ready: "; a draft is ready", writing: "; drafting now" };

function startFor({ prepareAtTokens }: Settings, { full, window }: Limits, checkpointTokens: number): number {
	// A checkpoint that has grown must not make compactions come more often.
	const wanted = prepareAtTokens ?? USUAL_START + Math.max(0, checkpointTokens - USUAL_CHECKPOINT);
	const headroom =
		window <= SMALL_WINDOW ? full * SMALL_HEADROOM_SHARE : Math.min(HEADROOM_TOKENS, full * HEADROOM_SHARE);
	return Math.min(wanted, full - headroom);
}

function startTokens({ at, settings, limits, checkpointTokens }: Moment): number {
	const start = startFor(settings, limits, checkpointTokens);
	return at === "idle" && limits.window > SMALL_WINDOW ? start * NEAR_SHARE : start;
}

function startOf({ session, settings }: Run, checkpointTokens = 0): number {
	return startFor(settings, limitsOf(session, settings), checkpointTokens);
}

/** In characters. */
function roomBeside(run: Run): number {
	const { session, span } = run;
	const kept = conversationOf(splitAt(session.context, span.firstKeptEntryId).kept);
	const keptTokens = kept.reduce((sum, message) => sum + session.tokensOf(message), 0);
	const left = (start: number): number => Math.max(start * LEAST_SHARE, start * COMPACTED_SHARE - keptTokens);
	// A checkpoint that fills the room moves the start, and with it the room.
	return (left(startOf(run, left(startOf(run)))) * 4) / session.tokenRatio;
}

/** Moves the cut later where a low start would leave the checkpoint no room. */
function keepLess(span: Span, run: Run): Span {
	const { session } = run;
	const most = startOf(run) * KEPT_SHARE;
	const { keepRecentTokens } = piCompaction(session);
	if (keepRecentTokens !== DEFAULT_COMPACTION_SETTINGS.keepRecentTokens || most >= keepRecentTokens) return span;
	const cut = findCut(splitAt(session.context, span.firstKeptEntryId).kept, most, session.tokensOf);
	return cut ? { ...span, firstKeptEntryId: cut } : span;
}

function statusLine(host: Host, ctx: ExtensionContext): string {
	const { state, betweenRuns } = host.drafting(ctx);
	const when = betweenRuns ? ", between runs only (the server takes one request at a time)" : "";
	return `Prepare ahead: from ${formatCount(startTokens({ ...host.moment(ctx), at: "request" }))} tokens${when}${state ? STATES[state] : ""}`;
}

/** Has the checkpoint drafted in the background while the agent works, so that the agent does not wait for it. */
export default definePlugin({
	name: "prepare-ahead",
	apply(hooks) {
		hooks.provide(checkpointRoom, () => roomBeside);
		hooks.collect.before(keepLess);
		hooks.due.tap((due, moment) => due ?? (moment.tokens >= startTokens(moment) ? "prepare" : undefined));
		hooks.connect.tap((_pi, host) => {
			host.status((ctx) => [statusLine(host, ctx)]);
			host.command({
				name: "prepare-at",
				usage: "<tokens|auto>",
				choices: () => ["auto"],
				description: "Set the size at which drafting starts",
				async run(argument, ctx) {
					const prepareAtTokens = /^auto$/i.test(argument) ? undefined : parseAmount(argument, "tokens");
					await host.updateSettings({ prepareAtTokens }, ctx);
					const moment = { ...host.moment(ctx), at: "request" } as const;
					const reason = `\nThat is the latest start that stays ahead of the threshold at ${formatCount(moment.limits.full)}.`;
					return statusLine(host, ctx) + (startTokens(moment) < (prepareAtTokens ?? 0) ? reason : "");
				},
			});
		});
	},
});
