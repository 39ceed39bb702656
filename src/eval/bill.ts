/** What a run is expected to cost, and what it did cost. */
import type { AssistantMessage, AssistantMessageEventStream } from "@earendil-works/pi-ai";
import type { HeadlessPi } from "../library/headless-pi.ts";

export interface Bill {
	readonly requests: number;
	/** Cached or not. */
	readonly inputTokens: number;
	/** In dollars, at the prices that Pi lists for the model. */
	readonly cost: number;
}

export function total(bills: readonly Bill[]): Bill {
	const sum = (key: keyof Bill): number => bills.reduce((all, bill) => all + bill[key], 0);
	return { requests: sum("requests"), inputTokens: sum("inputTokens"), cost: sum("cost") };
}

function billOf({ usage, stopReason }: AssistantMessage): Bill {
	const { input, cacheRead, cacheWrite, totalTokens, cost } = usage;
	// A refused request costs nothing, nor does one that a plugin built only to look at it.
	const requests = stopReason === "error" && totalTokens === 0 ? 0 : 1;
	return { requests, inputTokens: input + cacheRead + cacheWrite, cost: cost.total };
}

/** Bills each request as it ends. The session's own account would lack the attempts of a failed compaction by Pi. */
export function meter({ models }: HeadlessPi, bills: Promise<Bill>[]): void {
	const billed = (stream: AssistantMessageEventStream): AssistantMessageEventStream => {
		bills.push(stream.result().then(billOf));
		return stream;
	};
	const streamSimple = models.streamSimple.bind(models);
	const stream = models.stream.bind(models);
	models.streamSimple = (...request) => billed(streamSimple(...request));
	models.stream = (model, ...request) => billed(stream(model, ...request));
}
