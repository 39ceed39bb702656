/** Sends the session's last request again with something added, so that the provider reads it from its cache. */
import type { AssistantMessage, Message, ModelThinkingLevel, SimpleStreamOptions } from "@earendil-works/pi-ai";
import { convertToLlm, type ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { localServers } from "../../pi/local-servers.ts";
import type { Hooks } from "../../pipeline/hooks.ts";
import type { ModelRequest, Run } from "../../pipeline/run.ts";
import { jsonBytes, messagesBytes } from "../../providers/bytes.ts";
import { forProvider } from "../../providers/images.ts";
import { byteLimitOf } from "../../providers/learned.ts";
import {
	type Body,
	differenceFrom,
	endsInUpdate,
	extendBody,
	hasMessageList,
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
import { type AgentMessage, brokeOff, conversationOf, type SpanMessage } from "../../session/messages.ts";
import { inputTokensOf, sum } from "../../session/size.ts";
import type { SessionMark, SessionView } from "../../session/view.ts";
import { messageOf } from "../../text/format.ts";
import { bytesPerToken } from "../summarizer.ts";
import { whyCold } from "./warmth.ts";

const NO_ROOM = "no room is left for the answer";

/** A request of the session that the provider answered. */
export interface SentRequest {
	readonly messages: readonly AgentMessage[];
	readonly body: Body;
	readonly mark: SessionMark;
	readonly thinkingLevel: ModelThinkingLevel;
	readonly sentAt: number;
	readonly reply: AssistantMessage;
}

/** What {@link warmRequest} adds to the last request. @inline */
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

/** For a reason that will come up again, and that the user would otherwise see only on the bill. */
function tell(reason: string, { name }: Addition, run: Run): string {
	// The number differs from one request to the next, and the warning would be new each time.
	const lasting = reason.replace(/message \d+$/, "a message");
	run.warnOnce(
		`The ${name} request was skipped, so compaction does without the prompt cache and costs more: ${lasting}.`,
	);
	return reason;
}

/** Only a reply may follow an update of the system prompt or tools. Without one, Pi would move it out of the prefix. */
function bridgeAfter({ body, reply }: SentRequest, next: Message | undefined): Message[] {
	if (!endsInUpdate(body) || (next?.role === "assistant" && next.content.length > 0)) return [];
	return [{ ...reply, content: [{ type: "text", text: "Noted." }], stopReason: "stop" }];
}

interface Seen {
	/** Not set until the provider has answered a request in this process. */
	last?: SentRequest;
	/** Why the last answered request is not in `last`. */
	whyUnread?: string;
}

function seenRequests(pi: ExtensionAPI): Seen {
	const seen: Seen = {};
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
		if (!brokeOff(message)) {
			const thinkingLevel = message.thinkingLevel ?? pending?.thinkingLevel;
			const sent = { ...pending, thinkingLevel, reply: message } as SentRequest;
			seen.last = hasMessageList(sent.body) ? sent : undefined;
			seen.whyUnread =
				pending && !seen.last ? `${message.provider} shows no request body with a list of messages` : undefined;
		}
		pending = undefined;
	});
	return seen;
}

/** The messages since the last request that the next one adds, and the entries that it still lacks. */
function sinceLast(
	{ mark }: SentRequest,
	{ branch, context }: SessionView,
	cut?: string,
): [SpanMessage[], Set<string>] {
	const unsent = new Set(branch.slice(branch.findLastIndex(({ id }) => id === mark) + 1).map(({ id }) => id));
	const entries = cut ? splitAt(context, cut).before : context;
	const newer = conversationOf(entries.filter(({ sourceEntry }) => unsent.has(sourceEntry.id)));
	for (const { entryId } of newer) unsent.delete(entryId);
	return [newer, unsent];
}

/** Throws, and so sends nothing, unless the body repeats the last one up to its new part. */
async function checkedBody(rebuilt: Body, last: SentRequest, request: ModelRequest, run: Run): Promise<Body> {
	const isReusable = rulesFor(request.model, run).reusableBody;
	// Pi shrinks the thinking budget as the window fills; the body that is sent takes it from the last request.
	const comparable = (body: Body): Body => (isReusable ? withThinkingOf(last.body, body) : body);
	let base = last.body;
	let difference = differenceFrom(base, comparable(rebuilt));
	if (difference && isReusable) {
		// An extension changed the last body. Compare like with like, and keep its changes in what is sent.
		const reasoning = request.thinkingLevel === "off" ? undefined : request.thinkingLevel;
		const cached = request.context.messages.slice(0, request.cachedMessages);
		base = comparable(await unsentBody(run.session, request.model, cached, { ...request.options, reasoning }));
		difference = differenceFrom(base, comparable(rebuilt));
	}
	if (difference) throw new Error(`the rebuilt request differs from the last one in ${difference}`);
	return isReusable ? extendBody(last.body, base, rebuilt) : rebuilt;
}

/** Call it in `apply`, so that the session's requests are known when {@link warmRequest} needs the last. */
export function watchRequests(hooks: Hooks): void {
	hooks.connect.tap((_pi, host) => {
		host.shared(seenRequests);
		host.shared(localServers);
	});
}

export function lastRequest({ host }: Run): SentRequest | undefined {
	return host?.shared(seenRequests).last;
}

/** The request to pass to `run.complete` or `run.attempt`, or the reason why the cache cannot be used. */
export function warmRequest(run: Run, addition: Addition): ModelRequest | string {
	if (!run.host) return "there is no live session";
	const { last, whyUnread } = run.host.shared(seenRequests);
	const { model, id: sessionId, piSettings } = run.session;
	if (whyUnread) return tell(whyUnread, addition, run);
	if (!last || !model) return "no request of this session has been seen since Pi started";
	const cold = whyCold(last, model, run);
	if (cold) return cold;

	const rules = rulesFor(model, run);
	const [newer, unsent] = sinceLast(last, run.session, addition.beforeEntryId);
	const content = addition.instruction((entryId) => !unsent.has(entryId));
	const instruction: Message = { role: "user", content, timestamp: Date.now() };
	const cached = convertToLlm([...last.messages]);
	const turns = [...forProvider(newer, run.session), instruction];
	const added = inRoleOrder([...bridgeAfter(last, turns[0]), ...turns], model, rules, cached.at(-1));
	const byteLimit = byteLimitOf(run);
	const conversation = run.session.context.flatMap(({ messages }) => messages);
	if (byteLimit !== undefined && messagesBytes([...conversation, instruction]) >= byteLimit) {
		return "the conversation is over maxRequestBytes";
	}

	const sizeOf = (messages: readonly AgentMessage[]): number =>
		sum(messages, (message) => run.session.tokensOf({ entryId: "", message }));
	// A count alone may leave out what the server had cached, or has cut.
	const [since] = sinceLast(last, run.session);
	const sentTokens = Math.max(
		inputTokensOf(last.reply),
		Math.ceil(run.session.tokens - sum(since, run.session.tokensOf)),
	);
	const addedTokens = Math.ceil((sizeOf(added) * run.session.bytesPerToken) / bytesPerToken(run));
	const room = model.contextWindow > 0 ? model.contextWindow - sentTokens - addedTokens : Infinity;
	// The thinking budget is part of the cached prefix, so it cannot shrink to make room.
	const thinking = thinkingBudgetOf(last.body);
	const maxAnswerTokens = Math.min(addition.maxAnswerTokens ?? Infinity, run.settings.maxSummaryTokens ?? Infinity);
	const mostTokens = Math.min(room, model.maxTokens, thinking + maxAnswerTokens);
	const leastTokens = thinking + Math.min(addition.minAnswerTokens, maxAnswerTokens);
	// Without a cut, a shorter request or a compaction can still make room.
	if (mostTokens < leastTokens) return addition.beforeEntryId ? tell(NO_ROOM, addition, run) : NO_ROOM;
	const outputLimitFor = (body: Body): number => {
		// A `request` tap may have lengthened the instruction.
		const growth = Math.max(0, jsonBytes(lastUserMessageOf(body) ?? "") - jsonBytes(instruction));
		const limit = Math.min(mostTokens, room - Math.floor(growth / bytesPerToken(run)));
		if (limit < leastTokens) throw new Error(NO_ROOM);
		const accepted = rules.fixedOutputLimit ? outputLimitOf(last.body) : undefined;
		return Math.min(limit, Math.max(leastTokens, accepted ?? limit));
	};

	const options: SimpleStreamOptions = {
		sessionId,
		cacheRetention: undefined,
		thinkingBudgets: piSettings.thinkingBudgets,
		maxTokens: maxAnswerTokens < Infinity ? maxAnswerTokens : undefined,
		onPayload: async (payload) => {
			const outputLimit = outputLimitFor(payload as Body);
			try {
				return withBodyLimit(await checkedBody(payload as Body, last, request, run), outputLimit);
			} catch (error) {
				if (!run.signal.aborted) tell(messageOf(error), addition, run);
				throw error;
			}
		},
	};
	const context = { messages: [...cached, ...added] };
	const { thinkingLevel } = last;
	const request = { name: addition.name, model, thinkingLevel, context, options, cachedMessages: cached.length };
	return request;
}
