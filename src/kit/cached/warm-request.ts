/** Sends the session's last request again with something added, so that the provider reads it from its cache. */
import type { AssistantMessage, Message, SimpleStreamOptions } from "@earendil-works/pi-ai";
import { convertToLlm, type ExtensionAPI } from "@earendil-works/pi-coding-agent";
import type { Hooks } from "../../pipeline/hooks.ts";
import type { ModelRequest, Run } from "../../pipeline/run.ts";
import { jsonBytes, messagesBytes } from "../../providers/bytes.ts";
import { forProvider } from "../../providers/images.ts";
import { byteLimitOf } from "../../providers/learned.ts";
import {
	type Body,
	differenceFrom,
	extendBody,
	lastUserMessageOf,
	outputLimitOf,
	thinkingBudgetOf,
	withBodyLimit,
	withThinkingOf,
} from "../../providers/request-body.ts";
import { inRoleOrder } from "../../providers/role-order.ts";
import { rulesFor } from "../../providers/rules.ts";
import { unsentBody } from "../../providers/unsent-body.ts";
import { splitAt } from "../../session/cut.ts";
import { type AgentMessage, conversationOf, type SpanMessage } from "../../session/messages.ts";
import { estimatedTokens, inputTokensOf, reportedTokens } from "../../session/size.ts";
import { changeSince, type SessionMark } from "../../session/view.ts";
import { BYTES_PER_TOKEN } from "../summarizer.ts";

const CACHE_LIFETIME_MS = 5 * 60_000;
const NO_ROOM = "no room is left for the answer";

/** A request of the session that the provider answered. */
export interface SentRequest {
	readonly messages: readonly AgentMessage[];
	readonly body: Body;
	readonly mark: SessionMark;
	readonly thinkingLevel: string;
	readonly sentAt: number;
	readonly reply: AssistantMessage;
}

/** What {@link warmRequest} adds to the last request. */
export interface Addition {
	readonly name: string;
	/** The text of the user message that ends the request, given the session's messages that the request holds. */
	instruction(holds: (entryId: string) => boolean): string;
	/** Messages since the last request are added up to this entry; all of them if it is not set. */
	readonly beforeEntryId?: string;
	/** The room that the answer needs beside the thinking budget, and the most that it may take. */
	readonly minAnswerTokens: number;
	readonly maxAnswerTokens?: number;
}

function whyCold(last: SentRequest, { session, trigger }: Run): string | undefined {
	const { reply } = last;
	if (trigger.reason === "overflow") return "the context overflowed";
	if (reply.provider !== session.model?.provider || reply.model !== session.model.id) {
		return "the last request went to another model";
	}
	if ((reply.thinkingLevel ?? last.thinkingLevel) !== session.thinkingLevel) {
		return "the thinking level changed since the last request";
	}
	if (Date.now() - last.sentAt >= CACHE_LIFETIME_MS) return "the last request is more than five minutes old";
	const change = changeSince(last.mark, session);
	return change && `${change} since the last request`;
}

class WarmRequests {
	/** Not set until the provider has answered a request in this process. */
	last: SentRequest | undefined;

	constructor(pi: ExtensionAPI) {
		let pending: Partial<SentRequest> | undefined;
		let subscriptions: (() => void)[] = [];
		const subscribe = (): void => {
			for (const unsubscribe of subscriptions) unsubscribe();
			subscriptions = [
				pi.on("context_with_system", ({ messages }, ctx) => {
					pending = { messages, mark: ctx.sessionManager.getLeafId(), thinkingLevel: pi.getThinkingLevel() };
				}),
				pi.on("before_provider_request", ({ payload }) => {
					if (pending && !pending.body) pending = { ...pending, body: payload as Body, sentAt: Date.now() };
				}),
			];
		};
		// Subscribing anew puts these handlers behind those of every other plugin, whose changes they must see.
		pi.on("agent_start", subscribe);
		pi.on("message_end", ({ message }) => {
			if (message.role !== "assistant") return;
			const isAnswered = message.stopReason !== "error" && message.stopReason !== "aborted";
			if (isAnswered) this.last = pending?.body ? ({ ...pending, reply: message } as SentRequest) : undefined;
			pending = undefined;
		});
	}

	extend(run: Run, addition: Addition): ModelRequest | string {
		const { last } = this;
		const { model, thinkingLevel, id: sessionId, piSettings } = run.session;
		if (!last || !model) return "no request of this session has been seen since Pi started";
		const cold = whyCold(last, run);
		if (cold) return cold;

		const rules = rulesFor(model, run);
		const { newer, holds } = this.#newerMessages(last, run, addition.beforeEntryId);
		const instruction: Message = { role: "user", content: addition.instruction(holds), timestamp: Date.now() };
		const cached = convertToLlm([...last.messages]);
		const added = inRoleOrder([...forProvider(newer, run.session), instruction], model, rules, cached.at(-1));
		const byteLimit = byteLimitOf(run);
		const conversation = run.session.context.flatMap(({ messages }) => messages);
		if (byteLimit !== undefined && messagesBytes([...conversation, instruction]) >= byteLimit) {
			return "the conversation is over maxRequestBytes";
		}

		const sentTokens = reportedTokens(last.reply) ? inputTokensOf(last.reply) : estimatedTokens(last.messages);
		const addedTokens = Math.ceil((estimatedTokens(added) * 4) / BYTES_PER_TOKEN);
		const room = model.contextWindow > 0 ? model.contextWindow - sentTokens - addedTokens : Infinity;
		// The thinking budget is part of the cached prefix, so it cannot shrink to make room.
		const thinking = thinkingBudgetOf(last.body);
		const { minAnswerTokens } = addition;
		const maxAnswerTokens = Math.min(addition.maxAnswerTokens ?? Infinity, run.settings.maxSummaryTokens ?? Infinity);
		const mostTokens = Math.min(room, model.maxTokens, thinking + maxAnswerTokens);
		const leastTokens = thinking + Math.min(minAnswerTokens, maxAnswerTokens);
		if (mostTokens < leastTokens) return NO_ROOM;
		const outputLimitFor = (body: Body): number => {
			// A `request` tap may have lengthened the instruction.
			const growth = Math.max(0, jsonBytes(lastUserMessageOf(body) ?? "") - jsonBytes(instruction));
			const limit = Math.min(mostTokens, room - Math.floor(growth / BYTES_PER_TOKEN));
			if (limit < leastTokens) throw new Error(NO_ROOM);
			const accepted = rules.fixedOutputLimit ? outputLimitOf(last.body) : undefined;
			return Math.min(limit, Math.max(leastTokens, accepted ?? limit));
		};

		const options: SimpleStreamOptions = {
			sessionId,
			cacheRetention: undefined,
			thinkingBudgets: piSettings.thinkingBudgets,
			maxTokens: maxAnswerTokens < Infinity ? maxAnswerTokens : undefined,
			onPayload: (payload) =>
				this.#checkedBody(
					payload as Body,
					{ last, request, cached, outputLimit: outputLimitFor(payload as Body) },
					run,
				),
		};
		const context = { messages: [...cached, ...added] };
		const request = { name: addition.name, model, thinkingLevel, context, options, cachedMessages: cached.length };
		return request;
	}

	#newerMessages(
		{ mark }: SentRequest,
		{ session }: Run,
		beforeEntryId: string | undefined,
	): { newer: SpanMessage[]; holds: (entryId: string) => boolean } {
		const unsent = new Set(
			session.branch.slice(session.branch.findLastIndex(({ id }) => id === mark) + 1).map(({ id }) => id),
		);
		const entries = beforeEntryId ? splitAt(session.context, beforeEntryId).before : session.context;
		const newer = conversationOf(entries.filter(({ sourceEntry }) => unsent.has(sourceEntry.id)));
		for (const { entryId } of newer) unsent.delete(entryId);
		return { newer, holds: (entryId) => !unsent.has(entryId) };
	}

	/** Throws, and so sends nothing, unless the body repeats the last one up to its new part. */
	async #checkedBody(
		rebuilt: Body,
		{
			last,
			request,
			cached,
			outputLimit,
		}: { last: SentRequest; request: ModelRequest; cached: Message[]; outputLimit: number },
		run: Run,
	): Promise<Body> {
		const isReusable = rulesFor(request.model, run).reusableBody;
		// Pi shrinks the thinking budget as the window fills; the body that is sent takes it from the last request.
		const comparable = (body: Body): Body => (isReusable ? withThinkingOf(last.body, body) : body);
		let base = last.body;
		let difference = differenceFrom(base, comparable(rebuilt));
		if (difference && isReusable) {
			// An extension changed the last body. Compare like with like, and keep its changes in what is sent.
			const reasoning = request.thinkingLevel === "off" ? undefined : request.thinkingLevel;
			base = comparable(await unsentBody(run.session, request.model, cached, { ...request.options, reasoning }));
			difference = differenceFrom(base, comparable(rebuilt));
		}
		if (difference) throw new Error(`the rebuilt request differs from the last one in ${difference}`);
		return withBodyLimit(isReusable ? extendBody(last.body, base, rebuilt) : rebuilt, outputLimit);
	}
}

function warmRequests(pi: ExtensionAPI): WarmRequests {
	return new WarmRequests(pi);
}

/** Call it in `apply`, so that the session's requests are known when {@link warmRequest} needs the last. */
export function watchRequests(hooks: Hooks): void {
	hooks.connect.tap((_pi, host) => void host.shared(warmRequests));
}

export function lastRequest({ host }: Run): SentRequest | undefined {
	return host?.shared(warmRequests).last;
}

/** The request to pass to `run.complete` or `run.attempt`, or the reason why the cache cannot be used. */
export function warmRequest(run: Run, addition: Addition): ModelRequest | string {
	return run.host?.shared(warmRequests).extend(run, addition) ?? "there is no live session";
}
