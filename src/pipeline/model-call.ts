/** One model call beside the session's own: its timeout, its usage and the class of its error. */
import { type AssistantMessage, contentText, type SimpleStreamOptions, type Usage } from "@earendil-works/pi-ai";
import { classify, classifyThrown } from "../providers/errors.ts";
import type { SessionView } from "../session/view.ts";
import { messageOf } from "../text/format.ts";
import { clip, oneLine } from "../text/plain-text.ts";
import { withoutInlineReasoning } from "./inline-reasoning.ts";
import type { Failure, ModelRequest, Reply } from "./run.ts";
import { untilAborted } from "./watchdog.ts";

const ATTEMPT_TIMEOUT_MS = 10 * 60_000;

/** Resolves with a failure for anything but the caller's own cancel, on which it throws. */
export async function callModel(
	request: ModelRequest,
	session: { models: Pick<SessionView["models"], "streamSimple"> } & Pick<SessionView, "piSettings">,
	cancel: AbortSignal,
	onUsage: (usage: Usage) => void,
): Promise<Reply> {
	cancel.throwIfAborted();
	const timeoutMs = request.timeoutMs ?? ATTEMPT_TIMEOUT_MS;
	const timeout = AbortSignal.timeout(timeoutMs);
	const signal = AbortSignal.any([cancel, timeout]);
	let status: number | undefined;
	let veto: string | undefined;
	const fail = (kind: Failure["kind"], message: string, response?: AssistantMessage): Reply => ({
		text: "",
		response,
		failure: { kind, attempt: request.name, message: oneLine(clip(message, 400, 100)), status },
	});
	const options: SimpleStreamOptions = {
		// A one-off request would pay for a cache entry that nobody reads.
		cacheRetention: "none",
		thinkingBudgets: session.piSettings.thinkingBudgets,
		...request.options,
		reasoning: request.thinkingLevel === "off" ? undefined : request.thinkingLevel,
		// Without these two, the call takes over the session's Anthropic thread or Codex socket.
		disableContinuation: true,
		transport: "sse",
		signal,
		timeoutMs,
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
	try {
		// A stream that is cut off still reports what it used, so usage is taken before the race is decided.
		const billed = session.models
			.streamSimple(request.model, request.context, options)
			.result()
			.then((response) => {
				if (response.usage.totalTokens > 0 || response.usage.cost.total > 0) onUsage(response.usage);
				return response;
			});
		const response = await untilAborted(billed, signal);
		if (veto !== undefined) return fail("skipped", veto);
		const kind = classify(response, status, request.model.contextWindow);
		if (kind) return fail(kind, response.errorMessage ?? "the request did not fit the model's window", response);
		const answer = withoutInlineReasoning(response);
		return { text: contentText(answer.content), response: answer };
	} catch (error) {
		cancel.throwIfAborted();
		if (timeout.aborted) return fail("timeout", `no complete answer within ${timeoutMs / 1000} s`);
		return fail(classifyThrown(messageOf(error)), messageOf(error));
	}
}
