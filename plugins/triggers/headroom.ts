import { definePlugin, formatCount } from "../../src/index.ts";

const LONGEST_WAIT_TOKENS = 20_000;

/**
 * Where even a compacted context is over Pi's threshold, as with a long system prompt, Pi would buy a summary before
 * every turn. This lets the context take half of the room that is left first. Later triggers can still compact.
 */
export default definePlugin({
	name: "headroom",
	apply(hooks) {
		hooks.due.tap((due, moment, host) => {
			const { window, piThreshold, isSmall, bound } = moment.limits;
			const growth = due === "compact" ? moment.growth()?.tokens : undefined;
			if (growth === undefined) return due;
			const compacted = moment.tokens - growth;
			if (compacted <= piThreshold || growth >= Math.min(LONGEST_WAIT_TOKENS, (window - compacted) / 2)) return due;
			const cause = `Even compacted, the context is over Pi's threshold of ${formatCount(piThreshold)} tokens`;
			const advice = "Lower Pi's compaction.reserveTokens or compaction.keepRecentTokens.";
			// On a small window or under a lower bound, Pi's threshold is not the one that counts.
			if (!isSmall && compacted < bound) host.warnOnce(`${cause}, so Pi's compactions are spaced out. ${advice}`);
			return "hold";
		});
	},
});
