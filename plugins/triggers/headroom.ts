import { definePlugin, estimatedTokens, formatCount, sessionTarget, storedDetails } from "../../src/index.ts";

const LONGEST_WAIT_TOKENS = 20_000;

/**
 * Where even a compacted context is over Pi's threshold, as with a long system prompt, Pi would buy a summary before
 * every turn. This lets the context take half of the room that is left first. The bound and an overflow still compact.
 */
export default definePlugin({
	name: "headroom",
	apply(hooks) {
		hooks.connect.tap((pi, host) => {
			let hasWarned = false;
			pi.on("session_before_compact", ({ reason, preparation }, ctx) => {
				const window = sessionTarget(pi, ctx).model?.contextWindow;
				if (reason !== "threshold" || !window) return undefined;
				const { entries, messages } = ctx.sessionManager.buildSessionProjection();
				const previous = storedDetails(entries[0]?.sourceEntry)?.pipeline;
				const since = entries.slice(
					entries.findIndex(({ sourceEntry }) => sourceEntry.parentId === entries[0]?.sourceEntry.id),
				);
				// For another model, Pi may keep less than it did then.
				if (!previous || since.some(({ sourceEntry }) => sourceEntry.type === "model_change")) return undefined;
				const growth = Math.max(0, estimatedTokens(messages) - previous.tokensAfter);
				// By the provider's count, which can be well above the estimate.
				const compacted = preparation.tokensBefore - growth;
				const threshold = window - preparation.settings.reserveTokens;
				if (compacted <= threshold || growth >= Math.min(LONGEST_WAIT_TOKENS, (window - compacted) / 2)) {
					return undefined;
				}
				const cause = `Even compacted, the context is over Pi's threshold of ${formatCount(Math.max(0, threshold))} tokens`;
				const advice = "Lower Pi's compaction.reserveTokens or compaction.keepRecentTokens.";
				if (!hasWarned) host.notify(ctx, `${cause}, so Pi's compactions are spaced out. ${advice}`, "warning");
				hasWarned = true;
				return { cancel: true };
			});
		});
	},
});
