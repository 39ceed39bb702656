/**
 * What Pi alone would have paid for the same turns. Each request is priced again with the tokens that we had taken out
 * of it, and Pi compacts where its threshold or the user would have made it.
 */
import { type Api, type AssistantMessage, calculateCost, type Model, type Usage } from "@earendil-works/pi-ai";
import { type CompactionEntry, estimateTokens, type SessionEntry } from "@earendil-works/pi-coding-agent";
import { storedDetails } from "../pipeline/record.ts";
import { revisionOf } from "../session/checkpoints.ts";
import { piCompaction } from "../session/cut.ts";
import type { AgentMessage } from "../session/messages.ts";
import { inputTokensOf, weightOf } from "../session/size.ts";
import type { PiSettings } from "../session/view.ts";

/** Assumed, from recorded sessions: Pi's summary grows with each compaction, up to a limit. */
const SUMMARY_TOKENS = { first: 1500, growth: 1000, most: 5000, mostOfWindow: 0.1 };
/** Assumed where the catalogue gives no lifetime. */
const CACHE_SECONDS = 300;
/** What Pi shows its summarizer of a tool result. */
const RESULT_TOKENS = 500;

/** Pi's models and settings, as they are today. */
export interface Catalogue {
	readonly piSettings: PiSettings;
	find(provider: string, id: string): Model<Api> | undefined;
}

type Tokens = Pick<Usage, "input" | "output" | "cacheRead" | "cacheWrite">;

/** Pi's context after one entry of a branch. Sizes are in tokens. */
interface Context {
	size: number;
	/** How much larger Pi's last request was than the real one. */
	extra: number;
	/** The system prompt and the tools. */
	base?: number;
	/** The size of Pi's last request, and what is left of it as a prefix. */
	sent: number;
	cached: number;
	sentAt: number;
	/** Estimates of the messages, whole and as Pi's summarizer would read them. */
	whole: number;
	excerpted: number;
	/** Since the last request, one of the two contexts has been compacted, or we may have cleared some of ours. */
	change?: "compacted" | "edited";
	summaryTokens?: number;
	/** The provider has been seen to cache. */
	caches?: boolean;
	model?: Model<Api>;
}

const START: Context = { size: 0, extra: 0, sent: 0, cached: 0, sentAt: 0, whole: 0, excerpted: 0 };

function listPrice(model: Model<Api>, { input, output, cacheRead, cacheWrite }: Tokens): number {
	const cost = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, total: 0 };
	return calculateCost(model, { input, output, cacheRead, cacheWrite, totalTokens: 0, cost }).total;
}

/** A request of `size` tokens in place of the real one, with the same discount or surcharge on the list price. */
function repriced(model: Model<Api> | undefined, real: Usage, size: number, cached: number): number | undefined {
	if (!model) return undefined;
	const cacheRead = Math.max(0, Math.min(size, cached));
	const input = real.cacheWrite > 0 ? Math.min(real.input, size - cacheRead) : size - cacheRead;
	const tokens = { input, cacheRead, cacheWrite: size - cacheRead - input, output: real.output };
	return (listPrice(model, tokens) * real.cost.total) / (listPrice(model, real) || Infinity);
}

/** Follows one session's entries, in the order of its file. */
export class PiAlone {
	readonly #catalogue: Catalogue;
	readonly #after = new Map<string | null | undefined, Context>();

	constructor(catalogue: Catalogue) {
		this.#catalogue = catalogue;
	}

	/** Pi's cost in place of `paid`, the entry's own. Nothing if that takes a model that Pi no longer knows. */
	costOf(entry: SessionEntry, paid: number): number | undefined {
		// The oldest files have no ids, so that each entry follows the one before.
		const context = { ...(this.#after.get(entry.parentId) ?? START) };
		this.#after.set(entry.id, context);
		if (entry.type === "message") return this.#message(context, entry.message, paid);
		if (entry.type === "compaction") return this.#compaction(context, entry, paid);
		if (entry.type === "custom" && entry.customType.startsWith("pi-compaction-")) context.change ??= "edited";
		if (entry.type !== "usage") return paid;
		if (entry.kind === "compaction") return 0;
		if (entry.kind !== "cache_warm") return paid;
		context.sentAt = Date.parse(entry.timestamp);
		return context.extra === 0 ? paid : repriced(context.model, entry.usage, context.sent, context.sent);
	}

	#message(context: Context, message: AgentMessage, paid: number): number | undefined {
		const isRequest = message.role === "assistant" && message.usage && inputTokensOf(message) > 0;
		const cost = isRequest ? this.#request(context, message, paid) : paid;
		const tokens = message.role === "system" ? 0 : estimateTokens(message) || 0;
		context.size += tokens;
		context.whole += tokens;
		context.excerpted += message.role === "toolResult" ? Math.min(tokens, RESULT_TOKENS) : tokens;
		return cost;
	}

	#request(context: Context, reply: AssistantMessage, paid: number): number | undefined {
		const { usage, timestamp } = reply;
		const [real, realBefore] = [inputTokensOf(reply), context.sent - context.extra];
		const { model: modelBefore } = context;
		const model = this.#catalogue.find(reply.provider, reply.model);
		const isCut = context.change === "compacted" || (context.change === "edited" && real < realBefore);
		context.model = model;
		context.base ??= Math.max(0, real - context.size);
		if (!isCut) context.size = Math.max(0, real + context.extra);
		let cost: number | undefined = paid;
		if (isCut || context.extra !== 0) {
			const { enabled, reserveTokens } = piCompaction({ ...this.#catalogue, model });
			const isFull = enabled && !!model?.contextWindow && context.size > model.contextWindow - reserveTokens;
			const summary = isFull ? this.#compact(context) : 0;
			// A request that we have cut cannot show whether the longer one would have been cached.
			const lifetimeMs = 1000 * (model?.promptCache?.short ?? CACHE_SECONDS);
			const isRecent = context.caches && model?.id === modelBefore?.id && timestamp - context.sentAt < lifetimeMs;
			const isWarm = isCut ? isRecent : usage.cacheRead > realBefore / 2;
			const missed = isCut || isFull ? 0 : realBefore - usage.cacheRead;
			const cached = isWarm ? context.cached - missed : Math.min(usage.cacheRead, context.base);
			const request = repriced(model, usage, context.size, cached);
			cost = request === undefined ? undefined : request + summary;
		}
		context.extra = context.size - real;
		context.sent = context.cached = context.size;
		context.sentAt = timestamp;
		context.caches ||= usage.cacheRead > 0;
		context.change = undefined;
		return cost;
	}

	#compaction(context: Context, entry: CompactionEntry, paid: number): number {
		const { pipeline: record, unannounced } = storedDetails(entry) ?? {};
		if (!record) {
			// Pi alone would have done the same, so the two contexts are one again.
			Object.assign(context, { extra: 0, change: undefined, whole: 0, excerpted: 0 });
			return paid;
		}
		// A session that begins with a checkpoint begins so under Pi too.
		if (context.base === undefined) {
			Object.assign(context, START, { size: weightOf(entry.summary) });
			return 0;
		}
		context.change = "compacted";
		if (revisionOf(entry)) return 0;
		// The request before this entry was already cut.
		if (unannounced) context.size = context.cached = Math.max(context.size, record.tokensBefore + context.extra);
		return record.reason === "manual" || record.reason === "overflow" ? this.#compact(context) : 0;
	}

	/** Pi sends a transcript without the cache, and its next request shares only the system prompt with the last. */
	#compact(context: Context): number {
		const { model, base = 0, size, whole, excerpted, summaryTokens: previous = 0 } = context;
		const { keepRecentTokens } = piCompaction({ ...this.#catalogue, model });
		const replaced = size - base - keepRecentTokens;
		if (!model || replaced <= 0) return 0;
		const { first, growth, most, mostOfWindow } = SUMMARY_TOKENS;
		const output = Math.min(previous ? previous + growth : first, most, model.contextWindow * mostOfWindow);
		const share = excerpted / (whole || 1);
		const input = previous + Math.max(0, replaced - previous) * share;
		context.size += output - replaced;
		context.summaryTokens = output;
		Object.assign(context, { cached: base, whole: keepRecentTokens, excerpted: keepRecentTokens * share });
		return listPrice(model, { input, output, cacheRead: 0, cacheWrite: 0 });
	}
}
