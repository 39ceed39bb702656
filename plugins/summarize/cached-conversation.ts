import { Type } from "typebox";
import { type Draft, definePlugin, formatCount, type Run } from "../../src/index.ts";
import { scopeUpToCut } from "../shared/cut-quote.ts";
import { checkpointRequest, targetWords } from "../shared/prompt.ts";
import { requiredFacts } from "../shared/protected-facts.ts";
import { isSameModel, summarizerOf } from "../shared/summarizer.ts";
import { inputTokensOf, type WarmRequests, warmRequests } from "../shared/warm-request.ts";

const TOKENS_PER_WORD = 2;
const PREVIOUS_NOTE =
	' The conversation opens with the previous checkpoint; do not repeat its "recorded" blocks, which are made afresh.';

function whyNot(run: Run): string | undefined {
	if (!isSameModel(summarizerOf(run)?.model, run.session.model)) return "the summarizer is not the session's model";
	if (run.settings.thinkingLevel !== "inherit") return "thinkingLevel is not inherit";
	const inContext = new Set(run.session.context.map(({ sourceEntry }) => sourceEntry.id));
	const isCovered = run.span.messages.every(({ entryId }) => inContext.has(entryId));
	return isCovered ? undefined : "some of the messages to summarize are no longer in the context";
}

async function summarize(run: Run, warm: WarmRequests | undefined, timeoutMs: number): Promise<Draft | undefined> {
	const { previous, firstKeptEntryId } = run.span;
	const facts = await requiredFacts(run, undefined);
	const earlier = warm?.last?.reply;
	const request =
		whyNot(run) ??
		warm?.extend(run, {
			name: "cached conversation",
			instruction: (holds) =>
				checkpointRequest({ scope: scopeUpToCut(run, holds) + (previous ? PREVIOUS_NOTE : ""), previous, facts }, run),
			beforeEntryId: firstKeptEntryId,
			minAnswerTokens: targetWords(run) * TOKENS_PER_WORD,
			maxAnswerTokens: run.settings.maxSummaryTokens,
		}) ??
		"there is no live session";
	if (typeof request === "string") {
		run.record({ cachedRequest: { used: false, reason: request } });
		return undefined;
	}

	run.progress("cached conversation");
	const { draft, failure, response } = await run.attempt({ ...request, timeoutMs });
	if (!draft || !response) {
		run.record({ cachedRequest: { used: false, reason: failure?.message } });
		return undefined;
	}
	const { input, cacheRead, cacheWrite } = response.usage;
	// A provider that reports no caching for the session's own requests cannot be said to have missed.
	const cacheMiss =
		!!earlier && earlier.usage.cacheRead + earlier.usage.cacheWrite > 0 && cacheRead < inputTokensOf(earlier) / 2;
	run.record({ cachedRequest: { used: true, cacheRead, input: input + cacheWrite, ...(cacheMiss && { cacheMiss }) } });
	if (cacheMiss) {
		run.warn(
			`The summary request missed the prompt cache: ${formatCount(cacheRead)} of ${formatCount(inputTokensOf(response))} tokens were read from it. ` +
				"If another extension rewrites requests, list pi-compaction-pipeline last in Pi's packages.",
		);
	}
	return draft;
}

/** Asks for the checkpoint as the next turn of the live conversation, which the provider still has in its cache. */
export default definePlugin({
	name: "cached-conversation",
	options: Type.Object({
		attemptTimeoutMs: Type.Integer({ default: 600_000, minimum: 1, description: "How long the attempt may take." }),
	}),
	apply(hooks, { attemptTimeoutMs }) {
		let warm: WarmRequests | undefined;
		hooks.connect.tap((_pi, host) => {
			warm = host.shared(warmRequests);
		});
		hooks.summarize.tap((_stretches, run) => summarize(run, warm, attemptTimeoutMs));
	},
});
