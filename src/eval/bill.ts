/** What a run costs, by row. */
import type { AssistantMessage } from "@earendil-works/pi-ai";
import { inputTokensOf } from "../session/size.ts";
import type { Backend } from "./backend.ts";

export interface Bill {
	readonly requests: number;
	/** Cached or not. */
	readonly inputTokens: number;
	/** In dollars, at the prices that Pi lists for the model. */
	readonly cost: number;
}

export interface Meter extends Backend {
	/** Of one row, or of all. It waits for the requests under way. */
	spent(row?: string): Promise<Bill>;
}

/** Bills each request as it ends. The session's own account would lack the attempts of a failed compaction by Pi. */
export function meter(backend: Backend): Meter {
	const sent: { row: string; reply: Promise<AssistantMessage> }[] = [];
	return {
		...backend,
		send(label, ...request) {
			const stream = backend.send(label, ...request);
			sent.push({ row: label.row, reply: stream.result() });
			return stream;
		},
		async spent(row) {
			const replies = await Promise.all(sent.filter((each) => !row || each.row === row).map(({ reply }) => reply));
			return {
				// A refused request costs nothing, nor does one that was built only to be looked at.
				requests: replies.filter(({ stopReason, usage }) => stopReason !== "error" || usage.totalTokens > 0).length,
				inputTokens: replies.reduce((sum, reply) => sum + inputTokensOf(reply), 0),
				cost: replies.reduce((sum, { usage }) => sum + usage.cost.total, 0),
			};
		},
	};
}
