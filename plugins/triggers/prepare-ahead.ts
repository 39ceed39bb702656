import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { definePlugin, formatCount, type Host, type Moment } from "../../src/index.ts";
import { parseAmount } from "../../src/kit/index.ts";

/** What the agent may add while a draft is written: a dozen large turns, or a quarter of a small window. */
const HEADROOM_TOKENS = 32_000;
const HEADROOM_SHARE = 0.25;
/** A run that ends this close to the start is worth drafting for while the cache is warm. */
const NEAR_SHARE = 0.85;
const STATES = { ready: "; a draft is ready", writing: "; drafting now" };

function startTokens({ settings, limits: { full } }: Moment): number {
	return Math.min(settings.prepareAtTokens, full - Math.min(HEADROOM_TOKENS, full * HEADROOM_SHARE));
}

function statusLine(host: Host, ctx: ExtensionContext): string {
	const { state, betweenRuns } = host.drafting(ctx);
	const when = betweenRuns ? ", between runs only (the server takes one request at a time)" : "";
	return `Prepare ahead: from ${formatCount(startTokens(host.moment(ctx)))} tokens${when}${state ? STATES[state] : ""}`;
}

/** Has the checkpoint drafted in the background while the agent works, so that the agent does not wait for it. */
export default definePlugin({
	name: "prepare-ahead",
	apply(hooks) {
		hooks.due.tap((due, moment) => {
			const isDue = moment.tokens >= startTokens(moment) * (moment.at === "idle" ? NEAR_SHARE : 1);
			return due ?? (isDue ? "prepare" : undefined);
		});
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
