import { DEFAULT_COMPACTION_SETTINGS, type ExtensionContext } from "@earendil-works/pi-coding-agent";
import {
	conversationOf,
	definePlugin,
	findCut,
	formatCount,
	type Host,
	type Moment,
	piCompaction,
	type Run,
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
/** Staying under a price step is not worth compacting more often than this. */
const WORKING_TOKENS = 30_000;
const STATES = { ready: "; a draft is ready", writing: "; drafting now" };

type Sizing = Pick<Moment, "settings" | "limits" | "model" | "checkpointTokens">;

function aheadOf(limit: number): number {
	return limit - Math.min(HEADROOM_TOKENS, limit * HEADROOM_SHARE);
}

/** The user's own `keepRecentTokens` holds at any start. */
function keptAt(start: number, keepRecentTokens: number): number {
	const isUsual = keepRecentTokens === DEFAULT_COMPACTION_SETTINGS.keepRecentTokens;
	return isUsual ? Math.min(keepRecentTokens, start * KEPT_SHARE) : keepRecentTokens;
}

/** The lowest size above which every token costs more, of those that leave room to work. */
function priceStep({ model, limits, checkpointTokens }: Sizing): number {
	const compacted = (start: number): number =>
		Math.max(checkpointTokens, USUAL_CHECKPOINT) + keptAt(start, limits.keepRecentTokens);
	const steps = (model?.cost.tiers ?? [])
		.filter(({ input }) => input > (model?.cost.input ?? 0))
		.map(({ inputTokensAbove }) => inputTokensAbove);
	return Math.min(...steps.filter((step) => aheadOf(step) - compacted(aheadOf(step)) >= WORKING_TOKENS));
}

function startFor(sizing: Sizing): number {
	const { full, window } = sizing.limits;
	// A checkpoint that has grown must not make compactions come more often.
	const usual = USUAL_START + Math.max(0, sizing.checkpointTokens - USUAL_CHECKPOINT);
	const wanted = sizing.settings.prepareAtTokens ?? Math.min(usual, aheadOf(priceStep(sizing)));
	return Math.min(wanted, window <= SMALL_WINDOW ? full - full * SMALL_HEADROOM_SHARE : aheadOf(full));
}

function startTokens(moment: Moment): number {
	return startFor(moment) * (moment.at === "idle" && moment.limits.window > SMALL_WINDOW ? NEAR_SHARE : 1);
}

function startOf({ session, settings }: Run, checkpointTokens = 0): number {
	return startFor({ settings, limits: limitsOf(session, settings), model: session.model, checkpointTokens });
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
	const { keepRecentTokens } = piCompaction(session);
	const most = keptAt(startOf(run), keepRecentTokens);
	if (most >= keepRecentTokens) return span;
	const cut = findCut(splitAt(session.context, span.firstKeptEntryId).kept, most, session.tokensOf);
	return cut ? { ...span, firstKeptEntryId: cut } : span;
}

function statusLine(host: Host, ctx: ExtensionContext): string {
	const { state, betweenRuns } = host.drafting(ctx);
	const when = betweenRuns ? ", between runs only (the server takes one request at a time)" : "";
	const moment = host.moment(ctx);
	const [start, step] = [startFor(moment), priceStep(moment)];
	const why = start === aheadOf(step) ? `, below the price step at ${formatCount(step)}` : "";
	return `Prepare ahead: from ${formatCount(start)} tokens${why}${when}${state ? STATES[state] : ""}`;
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
				tuning: true,
				choices: () => ["auto"],
				description: "Set the size at which drafting starts",
				async run(argument, ctx) {
					const prepareAtTokens = /^auto$/i.test(argument) ? undefined : parseAmount(argument, "tokens");
					await host.updateSettings({ prepareAtTokens }, ctx);
					const moment = host.moment(ctx);
					const reason = `\nThat is the latest start that stays ahead of the threshold at ${formatCount(moment.limits.full)}.`;
					return statusLine(host, ctx) + (startFor(moment) < (prepareAtTokens ?? 0) ? reason : "");
				},
			});
		});
	},
});
