/** What a run costs, by row. */
import type { AssistantMessage } from "@earendil-works/pi-ai";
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

function billOf({ usage, stopReason }: AssistantMessage): Bill {
	const { input, cacheRead, cacheWrite, totalTokens, cost } = usage;
	// A refused request costs nothing, nor does one that was built only to be looked at.
	const requests = stopReason === "error" && totalTokens === 0 ? 0 : 1;
	return { requests, inputTokens: input + cacheRead + cacheWrite, cost: cost.total };
}

/** Bills each request as it ends. The session's own account would lack the attempts of a failed compaction by Pi. */
export function meter(backend: Backend): Meter {
	const sent: { row: string; bill: Promise<Bill> }[] = [];
	return {
		...backend,
		send(label, ...request) {
			const stream = backend.send(label, ...request);
			sent.push({ row: label.row, bill: stream.result().then(billOf) });
			return stream;
		},
		async spent(row) {
			const bills = await Promise.all(sent.filter((each) => !row || each.row === row).map(({ bill }) => bill));
			const sum = (key: keyof Bill): number => bills.reduce((all, bill) => all + bill[key], 0);
			return { requests: sum("requests"), inputTokens: sum("inputTokens"), cost: sum("cost") };
		},
	};
}
