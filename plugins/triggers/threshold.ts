import { definePlugin, formatCount, type Moment } from "../../src/index.ts";

/** Once compacting has stopped helping, the context must grow by this much before the next try. */
const RETRY_AFTER_TOKENS = 20_000;

function isOver(moment: Moment, without = { tokens: 0, bytes: 0 }): boolean {
	const { tokens, limits, byteLimit } = moment;
	return tokens - without.tokens >= limits.bound || (!!byteLimit && moment.bytes() - without.bytes >= byteLimit);
}

/** A small window would overflow long before the usual wait is over. */
function waitOf({ limits }: Moment): number {
	return Math.min(RETRY_AFTER_TOKENS, limits.isSmall ? limits.keepRecentTokens / 2 : Infinity);
}

function isStuck(moment: Moment): boolean {
	const growth = moment.growth();
	if (!growth || growth.tokens >= waitOf(moment) || !isOver(moment, growth)) return false;
	// The last compaction kept too much if it went by a window or a ratio that has since proved wrong.
	return moment.replaceable() * moment.tokens - growth.tokens < moment.tokens / 4;
}

function warning(moment: Moment, circumstance: string): string {
	const { tokens, limits, byteLimit = 0 } = moment;
	const limit = tokens >= limits.bound ? `${formatCount(limits.bound)} tokens` : `${formatCount(byteLimit)} bytes`;
	const pause = `It is not compacted again until it is back under the limit or has grown by ${formatCount(waitOf(moment))} tokens.`;
	const advice = "Raise the limit with /smart-compaction, or lower Pi's compaction.keepRecentTokens.";
	return `The context is over the limit of ${limit} ${circumstance}. ${pause} ${advice}`;
}

function statusLines(moment: Moment): string[] {
	const { tokens, limits, byteLimit, settings, lesson } = moment;
	const whose = limits.full < limits.bound ? "Pi's own threshold" : `${limits.boundKind} threshold`;
	return [
		`Context: ${formatCount(tokens)}${limits.full < Infinity ? ` of ${formatCount(limits.full)} tokens (${whose})` : " tokens"}`,
		...(byteLimit && !settings.maxRequestBytes ? [`Learned request limit: ${formatCount(byteLimit)} bytes`] : []),
		...(lesson.window ? [`Learned window: ${formatCount(limits.window)} tokens`] : []),
		...(isStuck(moment) ? ["Paused: compacting does not bring the context under the limit"] : []),
	];
}

/** Compacts before any request that would reach the token bound or the byte limit, unless that cannot help. */
export default definePlugin({
	name: "threshold",
	apply(hooks) {
		/** The size at which there was nothing to summarize. */
		let barrenAt: number | undefined;
		let hasWarned = false;
		hooks.connect.tap((_pi, host) => host.status((ctx) => statusLines(host.moment(ctx))));
		hooks.due.tap((due, moment, host) => {
			if (!isOver(moment)) barrenAt = undefined;
			if (moment.at !== "request" || !isOver(moment)) return due;
			const stuck = isStuck(moment);
			if (!stuck && barrenAt !== undefined && moment.tokens < barrenAt + waitOf(moment)) return due;
			if (!stuck && moment.replaceable() > 0) return "compact";
			if (!stuck) barrenAt = moment.tokens;
			if (!hasWarned)
				host.warnOnce(warning(moment, stuck ? "even after compacting" : "and has nothing old enough to summarize"));
			hasWarned = true;
			return "hold";
		});
	},
});
