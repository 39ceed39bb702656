/** Who answers the requests of an evaluation: a provider, or something that gives text in its place. */
import {
	type Api,
	type AssistantMessage,
	type AssistantMessageEventStream,
	type Context,
	calculateCost,
	createAssistantMessageEventStream,
	fauxAssistantMessage,
	type Message,
	type Model,
	normalizeContext,
	type SimpleStreamOptions,
} from "@earendil-works/pi-ai";
import type { ModelRuntime } from "@earendil-works/pi-coding-agent";
import { usageOf } from "../library/dry-run.ts";
import { callModel } from "../pipeline/model-call.ts";
import { estimatedTokens } from "../session/size.ts";
import type { SessionView } from "../session/view.ts";
import { messageOf } from "../text/format.ts";
import { clip, oneLine } from "../text/plain-text.ts";
import { withClock } from "./repeatable.ts";

/** The longest that a timer can be set for. */
const NEVER_MS = 2 ** 31 - 1;
/** The answers take a few thousand. The rest is for a model whose reasoning counts as output. */
const MAX_ANSWER_TOKENS = 16_000;

/** Whose request it is, and what for. */
export interface Label {
	readonly row: string;
	readonly purpose: string;
}

export type Request = [model: Model<Api>, context: Context, options?: SimpleStreamOptions];

export interface Backend {
	/** Takes the place of each request's own time limits. */
	readonly timeoutMs?: number;
	/** It calls `onPayload` first, and sends nothing if that throws. */
	send(label: Label, ...request: Request): AssistantMessageEventStream;
}

/** A stream of one reply. If `reply` throws, it ends with that error, as a provider's stream does. */
export function streamOf(
	[model, context, options]: Request,
	reply: (messages: Message[]) => Promise<AssistantMessage["content"]>,
): AssistantMessageEventStream {
	const stream = createAssistantMessageEventStream();
	const { messages } = normalizeContext(context);
	const answer = async (): Promise<AssistantMessage> => {
		const content = await reply(messages);
		const stopReason = content.some(({ type }) => type === "toolCall") ? "toolUse" : "stop";
		const message = fauxAssistantMessage(content, { stopReason });
		const usage = usageOf(estimatedTokens(messages), estimatedTokens([message]));
		return { ...message, usage: { ...usage, cost: calculateCost(model, usage) } };
	};
	const failure = (error: unknown): AssistantMessage =>
		fauxAssistantMessage([], {
			stopReason: options?.signal?.aborted ? "aborted" : "error",
			errorMessage: messageOf(error),
		});
	void answer()
		.catch(failure)
		.then((message) => stream.end({ ...message, api: model.api, provider: model.provider, model: model.id }));
	return stream;
}

/** Tokens are counted as Pi estimates them, and priced as Pi lists them. */
export function textBackend(
	answer: (label: Label, messages: Message[], options: SimpleStreamOptions) => string | Promise<string>,
): Backend {
	return {
		timeoutMs: NEVER_MS,
		send: (label, model, context, options = {}) =>
			streamOf([model, context, options], async (messages) => {
				await options.onPayload?.({ messages }, model);
				return [{ type: "text", text: await answer(label, messages, options) }];
			}),
	};
}

export function providerBackend(models: ModelRuntime): Backend {
	// Logins and signatures go by the real time.
	return { send: (_label, ...request) => withClock({}, () => models.streamSimple(...request)) };
}

/** One request without tools. It throws if no reply comes. */
export type Ask = (label: Label, systemPrompt: string, content: string) => Promise<string>;

export function unreadable(what: string, reply: string): Error {
	return new Error(`No ${what} could be read in "${clip(oneLine(reply), 200, 0)}"`);
}

/** The model that asks, answers and grades, with its own window. */
export type Examiner = Pick<SessionView, "thinkingLevel" | "piSettings"> & { readonly model: Model<Api> };

export function askerOf(backend: Backend, { model, thinkingLevel, piSettings }: Examiner, signal: AbortSignal): Ask {
	return async (label, systemPrompt, content) => {
		const context: Context = { systemPrompt, messages: [{ role: "user", content, timestamp: 0 }] };
		const options = { maxTokens: Math.min(model.maxTokens, MAX_ANSWER_TOKENS) };
		const { text, failure } = await callModel(
			{ name: label.purpose, model, thinkingLevel, context, options, timeoutMs: backend.timeoutMs },
			{ models: { streamSimple: backend.send.bind(backend, label) }, piSettings },
			signal,
			{ usage: () => {} },
		);
		if (failure) throw new Error(`The request for the ${label.purpose} got no reply: ${failure.message}`);
		return text;
	};
}
