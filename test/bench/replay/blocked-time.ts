/** How long compaction kept the agent waiting, from the times at which the provider got and answered requests. */
import type { RecordedRequest } from "../../bed/standalone.ts";
import { median, sum } from "../report.ts";

type Timed = Pick<RecordedRequest, "startedAt" | "endedAt" | "tokens">;
export type Interval = { from: number; to: number };

const COMPARED_GAPS = 9;

/**
 * A gap runs from one answer to the agent's next request, less the user's pauses. It counts if a summary was being
 * written, a checkpoint was stored, or the context shrank. It is charged what it took above ordinary gaps of that size.
 */
export function blockedMs(turns: Timed[], events: { compacting: Interval[]; pauses: Interval[]; endedAt: number }) {
	const gaps = turns.map((turn, index) => {
		const { startedAt: to = events.endedAt, tokens = turn.tokens } = turns[index + 1] ?? {};
		const overlaps = (other: Interval) => other.from <= to && other.to >= turn.endedAt;
		const paused = sum(events.pauses.filter(overlaps).map((pause) => pause.to - pause.from));
		const counts = tokens < turn.tokens || events.compacting.some(overlaps);
		return { ms: to - turn.endedAt - paused, tokens, counts };
	});
	const ordinary = gaps.filter(({ counts }) => !counts);
	const usualMs = (tokens: number) => {
		const nearest = ordinary.toSorted((a, b) => Math.abs(a.tokens - tokens) - Math.abs(b.tokens - tokens));
		return median(nearest.slice(0, COMPARED_GAPS).map(({ ms }) => ms));
	};
	return sum(gaps.filter(({ counts }) => counts).map(({ ms, tokens }) => Math.max(0, ms - usualMs(tokens))));
}
