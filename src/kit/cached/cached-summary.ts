/** Asks for a summary as the next turn of the live conversation, which the provider still has in its cache. */

import type { ModelThinkingLevel } from "@earendil-works/pi-ai";
import { localServers } from "../../pi/local-servers.ts";
import { orphanedSections } from "../../pipeline/carried.ts";
import type { Draft } from "../../pipeline/data.ts";
import type { ModelRequest, Run } from "../../pipeline/run.ts";
import { type Body, withEffortOf } from "../../providers/request-body.ts";
import { rulesFor } from "../../providers/rules.ts";
import { unsentBody } from "../../providers/unsent-body.ts";
import { modelName } from "../../session/models.ts";
import { inputTokensOf } from "../../session/size.ts";
import { formatCount } from "../../text/format.ts";
import { extensionsNote, scopeUpToCut } from "../prompt/cut-quote.ts";
import {
	checkpointRequest,
	focusLines,
	lengthRule,
	mergedWords,
	targetWords,
	WHOSE_WORDS,
} from "../prompt/instruction.ts";
import { requiredFacts } from "../prompt/protected-facts.ts";
import { type CacheUse, cacheUseOf, noteCacheUse, repeatsCostlyMiss } from "./cache-misses.ts";
import { interruptsThinking, losesCacheToThinking, withinTurn } from "./dropped-thinking.ts";
import { lastRequest, warmRequest } from "./warm-request.ts";

const TOKENS_PER_WORD = 2;
/** After so many failures in a row, a model is taken not to heed an instruction that comes as a tool result. */
const MAX_UNHEEDED = 2;
/** It gets another chance after so many more summaries. */
const HEED_AGAIN_AFTER = 3;
const PREVIOUS_NOTE =
	' The conversation opens with the previous checkpoint; do not repeat its "recorded" blocks, which are made afresh.';

/** @inline */
interface Format {
	/** Becomes the draft's `format`. */
	readonly name: string;
	/** Opens the request. */
	readonly task: string;
	/** The lines that say how to answer. */
	readonly rules: readonly string[];
}

/** @inline */
interface SummaryRequest {
	readonly name: string;
	/** The six sections unless set. */
	readonly format?: Format;
	readonly maxAnswerTokens?: number;
	readonly timeoutMs?: number;
	/** In place of the last request's. Nothing is sent if that would miss the cache. */
	readonly thinkingLevel?: ModelThinkingLevel;
	/** True where a summarizer that reads the items comes next, and can do what {@link Run.changedBy} asked for. */
	readonly yieldsToChanges?: boolean;
}

/** For `host.shared`: those failures, by model. */
function unheeded(): Map<string, number> {
	return new Map();
}

function previousNote(run: Run): string {
	const orphans = orphanedSections(run).map((id) => `"${id}"`);
	const exception = orphans.length > 0 ? ` These are not, so merge what matters of them: ${orphans.join(", ")}.` : "";
	return run.span.previous ? PREVIOUS_NOTE + exception : "";
}

function formatRequest({ task, rules }: Format, scope: string, run: Run): string {
	const { previous } = run.span;
	const lines = [
		`${task} ${scope}`,
		WHOSE_WORDS,
		"",
		...rules,
		lengthRule(previous, mergedWords(previous, run)),
		...focusLines(run),
	];
	return ["<checkpoint-request>", ...lines, "</checkpoint-request>"].join("\n");
}

function atLevel(request: ModelRequest, level: ModelThinkingLevel | undefined, run: Run): ModelRequest {
	if (!level || level === request.thinkingLevel) return request;
	const { model, context, options } = request;
	const bodyAt = (at: ModelThinkingLevel): Promise<Body> =>
		unsentBody(run.session, model, context.messages, { ...options, reasoning: at === "off" ? undefined : at });
	const onPayload = async (payload: unknown): Promise<Body> => {
		const sent = (await options?.onPayload?.(payload, model)) as Body;
		return withEffortOf(await bodyAt(level), await bodyAt(request.thinkingLevel), sent);
	};
	return { ...request, options: { ...options, onPayload } };
}

/** A validated draft, or the reason why there is none. It warns of a cache miss, and of a lasting reason. */
export async function cachedSummary(
	run: Run,
	{ name, format, maxAnswerTokens, timeoutMs, thinkingLevel, yieldsToChanges }: SummaryRequest,
): Promise<(CacheUse & { readonly draft: Draft }) | string> {
	const { previous, firstKeptEntryId, messages } = run.span;
	const inContext = new Set(run.session.context.map(({ sourceEntry }) => sourceEntry.id));
	if (!messages.every(({ entryId }) => inContext.has(entryId))) {
		return "some of the messages to summarize are no longer in the context";
	}
	const facts = format ? [] : await requiredFacts(run, undefined);
	const last = lastRequest(run);
	const request = warmRequest(run, {
		name,
		instruction(holds) {
			const scope = scopeUpToCut(run, holds) + previousNote(run) + extensionsNote(messages, run);
			return format ? formatRequest(format, scope, run) : checkpointRequest({ scope, previous, facts }, run);
		},
		beforeEntryId: firstKeptEntryId,
		minAnswerTokens: targetWords(run) * TOKENS_PER_WORD,
		maxAnswerTokens,
	});
	if (typeof request === "string") return request;
	if (last && losesCacheToThinking(last, rulesFor(request.model, run))) {
		const reason =
			"this model drops its thinking at the next user message, so most of the request would miss the cache";
		run.warnOnce(`The ${name} request was skipped: ${reason}.`);
		return reason;
	}
	const model = modelName(request.model);
	if (last && repeatsCostlyMiss(run, model, last)) {
		return "the last such request to this model missed the cache, and the transcript is cheaper than another miss";
	}
	const [changer] = yieldsToChanges ? run.changedBy : [];
	if (changer) {
		run.warnOnce(
			`Plugin "${changer}" changes the transcript, so summaries are not read from the prompt cache and cost the full input price. ` +
				`To have the cache instead, set "skippable: true" on the plugin in your config.`,
		);
		return `plugin "${changer}" changes the transcript`;
	}

	run.progress(name);
	const failures = run.host?.shared(unheeded);
	const failed = failures?.get(model) ?? 0;
	const isWithinTurn =
		failed < MAX_UNHEEDED && run.host?.shared(localServers).serves(request.model) && interruptsThinking(request);
	const sent = isWithinTurn ? withinTurn(request) : request;
	const { text, response, failure } = await run.complete({ ...atLevel(sent, thinkingLevel, run), timeoutMs });
	if (failed >= MAX_UNHEEDED)
		failures?.set(model, failed >= MAX_UNHEEDED + HEED_AGAIN_AFTER ? MAX_UNHEEDED - 1 : failed + 1);
	if (isWithinTurn && failure?.kind === "rejected") failures?.set(model, failed + 1);
	if (failure || !response) return failure?.message ?? "the model gave no answer";
	const answer = { text, source: name, raw: true, ...(format && { format: format.name }) };
	const { draft, problems } = await run.validate(answer, { response });
	if (isWithinTurn) failures?.set(model, problems.length > 0 ? failed + 1 : 0);
	const use = cacheUseOf(response, last?.reply);
	noteCacheUse(run, model, use);
	if (problems.length > 0) return problems.join("; ");

	if (use.cacheMiss) {
		run.warn(
			`The summary request missed the prompt cache: ${formatCount(use.cacheRead)} of ${formatCount(inputTokensOf(response))} tokens were read from it. ` +
				"For the next few compactions, the transcript is summarized where that is cheaper. " +
				"Some models drop their thinking at the next user message, which has this effect. " +
				"If another extension rewrites requests, list pi-compaction-pipeline last in Pi's packages.",
		);
	}
	return { draft, ...use };
}
