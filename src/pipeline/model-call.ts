/** One model call beside the session's own: its retries, its time limits, its usage and the class of its error. */
import { randomUUID } from "node:crypto";
import {
	type AssistantMessage,
	contentText,
	fauxAssistantMessage,
	type Message,
	retryAssistantCall,
	type SimpleStreamOptions,
	type Usage,
} from "@earendil-works/pi-ai";
import { SettingsManager } from "@earendil-works/pi-coding-agent";
import { isTooSmall } from "../providers/ceiling.ts";
import { classify, classifyThrown } from "../providers/errors.ts";
import { modelName } from "../session/models.ts";
import { inputTokensOf } from "../session/size.ts";
import type { SessionView } from "../session/view.ts";
import { formatCount, messageOf } from "../text/format.ts";
import { clip, oneLine } from "../text/plain-text.ts";
import { type Counts, lastCountOf, mayBeCut, PADDING, padded, SAME_COUNT } from "./cut-prompt.ts";
import { withoutInlineReasoning } from "./inline-reasoning.ts";
import type { Failure, ModelRequest, Reply } from "./run.ts";
import { untilAborted } from "./watchdog.ts";

const SILENCE_MS = 10 * 60_000;
/** For a stream that keeps delivering, as a slow local model's does. */
const TOTAL_MS = 2 * 60 * 60_000;

type Session = { models: Pick<SessionView["models"], "streamSimple"> } & Pick<SessionView, "piSettings">;

/** What the caller hears of a call while it runs. */
export interface CallListener {
	usage(usage: Usage): void;
	retry?(delayMs: number): void;
}

async function send(
	request: ModelRequest,
	session: Session,
	cancel: AbortSignal,
	listener: CallListener,
): Promise<Reply> {
	cancel.throwIfAborted();
	const pi = SettingsManager.inMemory(session.piSettings);
	const { timeoutMs: providerMs, ...providerRetries } = pi.getProviderRetrySettings();
	const idleMs = pi.getHttpIdleTimeoutMs() || TOTAL_MS;
	// A model can think for longer than Pi's default while only pings arrive, which Pi sees and we do not.
	const silenceMs =
		request.timeoutMs ?? providerMs ?? (session.piSettings.httpIdleTimeoutMs === undefined ? SILENCE_MS : idleMs);
	const totalMs = request.timeoutMs ?? TOTAL_MS;
	const limit = new AbortController();
	const total = setTimeout(() => limit.abort(`no complete answer within ${totalMs / 1000} s`), totalMs);
	const silence = setTimeout(() => limit.abort(`the model was silent for ${silenceMs / 1000} s`), silenceMs);
	const signal = AbortSignal.any([cancel, limit.signal]);
	let heardAt = performance.now();
	let status: number | undefined;
	let veto: string | undefined;
	const fail = (kind: Failure["kind"], cause: string, response?: AssistantMessage): Reply => {
		const message = oneLine(clip(cause, 400, 100));
		const failure = { kind, attempt: request.name, message, status, model: modelName(request.model) };
		return { text: "", response, failure };
	};
	const options: SimpleStreamOptions = {
		// A one-off request would pay for a cache entry that nobody reads.
		cacheRetention: "none",
		thinkingBudgets: session.piSettings.thinkingBudgets,
		...providerRetries,
		...request.options,
		// Some gateways refuse a request that belongs to no session.
		sessionId: request.options?.sessionId ?? randomUUID(),
		reasoning: request.thinkingLevel === "off" ? undefined : request.thinkingLevel,
		// Without these two, the call takes over the session's Anthropic thread or Codex socket.
		disableContinuation: true,
		transport: "sse",
		signal,
		timeoutMs: silenceMs,
		onPayload: async (payload, model) => {
			try {
				return await request.options?.onPayload?.(payload, model);
			} catch (error) {
				veto = messageOf(error);
				throw error;
			}
		},
		onResponse: (response, model) => {
			status = response.status;
			return request.options?.onResponse?.(response, model);
		},
	};
	const receive = async (): Promise<AssistantMessage> => {
		const stream = session.models.streamSimple(request.model, request.context, options);
		for await (const { type } of stream) {
			if (type === "error" || signal.aborted) continue;
			heardAt = performance.now();
			silence.refresh();
		}
		// A stream that is cut off still reports what it used.
		const response = await stream.result();
		if (response.usage.totalTokens > 0 || response.usage.cost.total > 0) listener.usage(response.usage);
		return response;
	};
	try {
		const response = await untilAborted(receive(), signal);
		if (veto !== undefined) return fail("skipped", veto);
		const kind = classify(response, status, request.model.contextWindow);
		const message = response.errorMessage ?? "the request did not fit the model's window";
		// Pi's HTTP client ends a silent connection with an error that passes for an outage.
		const wasSilent = performance.now() - heardAt > Math.min(idleMs, silenceMs) * 0.9;
		if (kind) return fail(kind === "transient" && wasSilent ? "timeout" : kind, message, response);
		const answer = withoutInlineReasoning(response);
		return { text: contentText(answer.content), response: answer };
	} catch (error) {
		cancel.throwIfAborted();
		if (limit.signal.aborted) return fail("timeout", limit.signal.reason);
		return fail(classifyThrown(messageOf(error)), messageOf(error));
	} finally {
		clearTimeout(total);
		clearTimeout(silence);
	}
}

/** Waits out a passing error as Pi's `retry` says. */
async function sendPatiently(
	request: ModelRequest,
	session: Session,
	cancel: AbortSignal,
	listener: CallListener,
): Promise<Reply> {
	let reply: Reply = { text: "" };
	const attempt = async (): Promise<AssistantMessage> => {
		reply = await send(request, session, cancel, listener);
		const { kind, status } = reply.failure ?? {};
		// Pi retries a 401 or 403 that a gateway passes on from one of its own providers.
		const mayPass = kind === "transient" || (kind === "denied" && status !== 429);
		return (mayPass && reply.response) || fauxAssistantMessage([]);
	};
	await retryAssistantCall(attempt, SettingsManager.inMemory(session.piSettings).getRetrySettings(), cancel, {
		onRetryScheduled: (_number, _most, delayMs) => listener.retry?.(delayMs),
	});
	cancel.throwIfAborted();
	return reply;
}

/**
 * Resolves with a failure for anything but the caller's own cancel. An answer whose count is too low for its prompt is
 * checked by sending a longer prompt: the same count again proves that the server has cut both.
 */
export async function callModel(
	request: ModelRequest,
	session: Session | (Session & Counts),
	cancel: AbortSignal,
	listener: CallListener,
): Promise<Reply> {
	// Outside Pi, no server is behind the call, or none that a session could learn of.
	if (!("cutting" in session) || !session.cutting) return sendPatiently(request, session, cancel, listener);
	const { name: attempt, model, context, options } = request;
	const cutAt = (window: number): Reply => {
		const message = `the server cuts the prompt at about ${formatCount(window)} tokens, so the model cannot read it whole`;
		const kind = isTooSmall(window) ? "rejected" : "overflow";
		return { text: "", failure: { kind, attempt, message, model: modelName(model) } };
	};
	const known = session.cutting.windowOf(model);
	if (known && isTooSmall(known)) return cutAt(known);
	let body: unknown;
	const sendAs = (messages: Message[], onPayload: SimpleStreamOptions["onPayload"]): Promise<Reply> =>
		sendPatiently(
			{ ...request, context: { ...context, messages }, options: { ...options, onPayload } },
			session,
			cancel,
			listener,
		);
	const reply = await sendAs(context.messages, async (payload, target) => {
		body = (await options?.onPayload?.(payload, target)) ?? payload;
		return body;
	});
	const { response, failure } = reply;
	const longer = response && !failure && mayBeCut(request, response, session) && padded(body);
	if (!longer) return reply;
	// A provider that an extension adds may build its request from the messages alone.
	const check = await sendAs([...context.messages, { ...PADDING, timestamp: 0 }], () => longer);
	// A server that refuses the longer prompt does not cut, but one that is down has told us nothing.
	if (check.failure) return ["transient", "timeout"].includes(check.failure.kind) ? check : reply;
	const [count, last] = [inputTokensOf(response), lastCountOf(request, session)];
	if (!check.response || Math.abs(inputTokensOf(check.response) - count) >= SAME_COUNT) return reply;
	// Some servers cut a prompt down to half of their window.
	const window = last > count && last <= count * 2 ? last : count;
	session.cutting.report(model, window);
	return cutAt(window);
}
