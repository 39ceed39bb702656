/** Asks for a summary as the next turn of the live conversation, which the provider still has in its cache. */

import type { Draft } from "../../pipeline/data.ts";
import type { Run } from "../../pipeline/run.ts";
import { inputTokensOf } from "../../session/size.ts";
import { formatCount } from "../../text/format.ts";
import { extensionsNote, scopeUpToCut } from "../prompt/cut-quote.ts";
import { targetWords } from "../prompt/instruction.ts";
import { losesCacheToThinking } from "./dropped-thinking.ts";
import type { WarmRequests } from "./warm-request.ts";

const TOKENS_PER_WORD = 2;
const PREVIOUS_NOTE =
	' The conversation opens with the previous checkpoint; do not repeat its "recorded" blocks, which are made afresh.';

export interface SummaryRequest {
	readonly name: string;
	/** The instruction, given the sentences that say which part of the conversation to cover. */
	prompt(scope: string): string;
	/** The draft's format, unless the prompt asks for the six sections. */
	readonly format?: string;
	readonly maxAnswerTokens: number | undefined;
	readonly timeoutMs: number;
}

export interface CachedSummary {
	readonly draft: Draft;
	/** The input tokens that were not read from the cache, and those that were. */
	readonly input: number;
	readonly cacheRead: number;
	readonly cacheMiss?: true;
}

/** A validated draft, or the reason why there is none. It warns of a request that missed the cache. */
export async function cachedSummary(
	run: Run,
	warm: WarmRequests | undefined,
	{ name, prompt, format, maxAnswerTokens, timeoutMs }: SummaryRequest,
): Promise<CachedSummary | string> {
	const { previous, firstKeptEntryId, messages } = run.span;
	const inContext = new Set(run.session.context.map(({ sourceEntry }) => sourceEntry.id));
	if (!messages.every(({ entryId }) => inContext.has(entryId))) {
		return "some of the messages to summarize are no longer in the context";
	}
	if (!warm) return "there is no live session";
	const earlier = warm.last?.reply;
	const request = warm.extend(run, {
		name,
		instruction: (holds) =>
			prompt(scopeUpToCut(run, holds) + (previous ? PREVIOUS_NOTE : "") + extensionsNote(messages, run)),
		beforeEntryId: firstKeptEntryId,
		minAnswerTokens: targetWords(run) * TOKENS_PER_WORD,
		maxAnswerTokens,
	});
	if (typeof request === "string") return request;
	if (warm.last && losesCacheToThinking(warm.last)) {
		return "this model drops its thinking at the next user message, so most of the request would miss the cache";
	}

	run.progress(name);
	const { text, response, failure } = await run.complete({ ...request, timeoutMs });
	if (failure || !response) return failure?.message ?? "the model gave no answer";
	const { draft, problems } = await run.validate({ text, source: name, ...(format && { format }) }, { response });
	if (problems.length > 0) return problems.join("; ");

	const { input, cacheRead, cacheWrite } = response.usage;
	// A provider that reports no caching for the session's own requests cannot be said to have missed.
	const cacheMiss =
		!!earlier && earlier.usage.cacheRead + earlier.usage.cacheWrite > 0 && cacheRead < inputTokensOf(earlier) / 2;
	if (cacheMiss) {
		run.warn(
			`The summary request missed the prompt cache: ${formatCount(cacheRead)} of ${formatCount(inputTokensOf(response))} tokens were read from it. ` +
				"Some models drop their thinking at the next user message, which has this effect. " +
				"If another extension rewrites requests, list pi-compaction-pipeline last in Pi's packages.",
		);
	}
	return { draft, cacheRead, input: input + cacheWrite, ...(cacheMiss && { cacheMiss }) };
}
