import type { Moment } from "../pipeline/due.ts";
import type { Host } from "../pipeline/host.ts";
import type { Active } from "./compactor.ts";

/** The smallest size at which a trigger or Pi would start a draft or a compaction, found by asking the triggers. */
export function nextStart({ pipeline: { taps }, hostFor }: Active, now: Moment): number | undefined {
	const silent = (plugin: string): Host => ({ ...hostFor(plugin), warnOnce: () => {}, notify: () => {} });
	const startsAt = (tokens: number): boolean => {
		const due = taps.due(undefined, { ...now, tokens, replaceable: () => 1, growth: () => undefined }, silent);
		return due === "prepare" || due === "compact";
	};
	const { isSmall, bound, piThreshold } = now.limits;
	let [low, high] = [0, Math.min(isSmall && taps.hasTriggers ? bound : piThreshold, Number.MAX_SAFE_INTEGER)];
	while (high - low > 1) {
		const middle = Math.floor((low + high) / 2);
		if (startsAt(middle)) high = middle;
		else low = middle;
	}
	return high < Number.MAX_SAFE_INTEGER ? high : undefined;
}
