import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { definePlugin, formatCount, type Host, type Moment } from "../../src/index.ts";
import { parseAmount } from "../../src/kit/index.ts";

/** What the agent may add while a draft is written: a dozen large turns, or a quarter of a lower limit. */
const HEADROOM_TOKENS = 32_000;
const HEADROOM_SHARE = 0.25;
/** In such a window a compacted context takes half of the room, and an early start would use up the rest. */
const SMALL_WINDOW = 80_000;
const SMALL_HEADROOM_SHARE = 1 / 12;
/** A run that ends this close to the start is worth drafting for while the cache is warm. */
const NEAR_SHARE = 0.85;
const STATES = { ready: "; a draft is ready", writing: "; drafting now" };

function startTokens({ at, settings, limits: { full, window } }: Moment): number {
	if (window <= SMALL_WINDOW) return Math.min(settings.prepareAtTokens, full * (1 - SMALL_HEADROOM_SHARE));
	const start = Math.min(settings.prepareAtTokens, full - Math.min(HEADROOM_TOKENS, full * HEADROOM_SHARE));
	return at === "idle" ? start * NEAR_SHARE : start;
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
		hooks.due.tap((due, moment) => due ?? (moment.tokens >= startTokens(moment) ? "prepare" : undefined));
		hooks.connect.tap((_pi, host) => {
			host.status((ctx) => [statusLine(host, ctx)]);
			host.command({
				name: "prepare-at",
				usage: "<tokens>",
				description: "Set the size at which drafting starts",
				async run(argument, ctx) {
					await host.updateSettings({ prepareAtTokens: parseAmount(argument, "tokens") }, ctx);
					return statusLine(host, ctx);
				},
			});
		});
	},
});
