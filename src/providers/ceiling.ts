/** Finds the window of a server that cuts a long prompt without an error, as Ollama does, and counts what is left. */
import { formatCount } from "../text/format.ts";

/** No server's window is smaller, so such a count has another cause. */
export const LEAST_CEILING = 1000;
/** A request must grow by this much before a count that does not says anything. */
const LEAST_STEP = 200;
/** A server that drops whole messages leaves up to this much of its window empty. */
const BAND = 0.3;
/** Of a request's weight. No tokenizer and no dropped thinking explains a lower count. */
const FAR_TOO_LOW = 0.6;

/** A request of the agent, as it left Pi. */
export interface Counted {
	readonly count: number;
	/** What its text should have, and the most that thinking and images add to that. */
	readonly weight: number;
	readonly loose: number;
}

/** A prompt that is cut token by token fills a window such as 4,096, give or take its markers. */
export function isRoundCount(count: number): boolean {
	return (count + 2) % 1024 <= 4;
}

/** The request grew and its count did not. */
function isStall(before: Counted, { count, weight }: Counted, density: number): boolean {
	const added = weight - before.weight;
	// A server that leaves out what it had cached reports about what was added.
	const mayBeCache = count > added * density * FAR_TOO_LOW && count < (added * density + before.loose) * 2;
	if (mayBeCache && !(count === before.count && isRoundCount(count))) return false;
	return added >= LEAST_STEP && count >= LEAST_CEILING && count - before.count <= added / 20;
}

/** The most that the server has read, if the latest of these requests of one conversation were cut. */
export function ceilingOf(requests: readonly Counted[], density: number): number | undefined {
	const [previous, last] = requests.slice(-2);
	if (!previous || !last || !isStall(previous, last, density)) return undefined;
	for (let at = requests.length - 2; at > 0; at--) {
		const [before, request] = requests.slice(at - 1, at + 1) as [Counted, Counted];
		if (Math.abs(request.count - last.count) > Math.max(request.count, last.count) * BAND) break;
		const missing = (last.weight - before.weight) / 2 - (last.count - before.count);
		if (isStall(before, request, density) && (missing > before.loose || last.count < last.weight * FAR_TOO_LOW))
			return Math.max(...requests.map(({ count }) => count));
	}
	return undefined;
}

/** Whether a learned window is under 8,000 tokens, given that the counts which show it fall a little short. */
export function isTooSmall(window: number): boolean {
	return window < 7000;
}

export function cutNotice(model: string, window: number): string {
	const outlook = isTooSmall(window)
		? " That is too small to compact in, so nothing is compacted, and the model does not see the start of the conversation."
		: "";
	return (
		`The server of ${model} cuts long prompts without an error: it reads a window of only about ${formatCount(window)} tokens.${outlook}\n` +
		"Raise the window on the server (Ollama: OLLAMA_CONTEXT_LENGTH or num_ctx), and give Pi the same as contextWindow in models.json. " +
		"Then choose the model again with /model."
	);
}
