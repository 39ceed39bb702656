/** What a provider reported for the last cached summary request decides whether another is worth sending. */
import type { AssistantMessage } from "@earendil-works/pi-ai";
import type { Run } from "../../pipeline/run.ts";
import { modelName } from "../../session/models.ts";
import { inputTokensOf } from "../../session/size.ts";
import { fieldsOf } from "../../text/fields.ts";
import { transcriptBytes } from "../prompt/packing.ts";
import type { SentRequest } from "./warm-request.ts";

/** @inline */
export interface CacheUse {
	/** The input tokens that were not read from the cache, and those that were. */
	readonly input: number;
	readonly cacheRead: number;
	readonly cacheMiss?: true;
}

export function cacheUseOf({ usage }: AssistantMessage, earlier: AssistantMessage | undefined): CacheUse {
	const { input, cacheRead, cacheWrite } = usage;
	// A provider that reports no caching for the session's own requests cannot be said to have missed.
	const cacheMiss =
		!!earlier && earlier.usage.cacheRead + earlier.usage.cacheWrite > 0 && cacheRead < inputTokensOf(earlier) / 2;
	return { cacheRead, input: input + cacheWrite, ...(cacheMiss && { cacheMiss }) };
}

/** For `host.shared`: by model, and then by the number of compactions before it. Unused drafts count too. */
function seenUses(): Map<string, Map<number, CacheUse>> {
	return new Map();
}

/** A cached request goes to the model that answered last, so that reply says which model a checkpoint is about. */
function recordedUses({ session }: Run, model: string): (CacheUse | undefined)[] {
	const uses: (CacheUse | undefined)[] = [];
	let answered: string | undefined;
	for (const entry of session.branch) {
		if (entry.type === "message" && entry.message.role === "assistant") {
			answered = modelName({ provider: entry.message.provider, id: entry.message.model });
		} else if (entry.type === "compaction") {
			const recorded = fieldsOf(fieldsOf(entry.details).cachedRequest);
			uses.push(recorded.used && answered === model ? (recorded as unknown as CacheUse) : undefined);
		}
	}
	return uses;
}

export function noteCacheUse(run: Run, model: string, use: CacheUse): void {
	const seen = run.host?.shared(seenUses);
	seen?.set(model, new Map(seen.get(model)).set(recordedUses(run, model).length, use));
}

/**
 * Whether the last such request missed the cache, and a miss like it would now cost more than the transcript. A prefix
 * can be evicted by chance, so a miss counts for two compactions, and each further one in a row for twice as many.
 */
export function repeatsCostlyMiss(run: Run, model: string, { reply }: SentRequest): boolean {
	const recorded = recordedUses(run, model);
	const seen = run.host?.shared(seenUses).get(model);
	const uses = [...recorded, undefined].map((use, at) => seen?.get(at) ?? use);
	const misses = uses.slice(uses.findLastIndex((use) => use && !use.cacheMiss) + 1).filter((use) => !!use);
	const use = misses.at(-1);
	if (!use || recorded.length - uses.lastIndexOf(use) > 2 ** misses.length) return false;
	const missedTokens = (inputTokensOf(reply) * use.input) / (use.input + use.cacheRead);
	return (transcriptBytes(run.items) + (run.span.previous?.length ?? 0)) / run.session.bytesPerToken < missedTokens;
}
