import {
	type Api,
	type AssistantMessage,
	type Context,
	createAssistantMessageEventStream,
	fauxAssistantMessage,
	fauxText,
	fauxToolCall,
	type JsonObject,
	type Model,
	type SimpleStreamOptions,
} from "@earendil-works/pi-ai";
import { logIfAsked } from "../library/dry-run.ts";
import type { SessionView } from "../session/view.ts";
import { messageOf } from "../text/format.ts";

/** A model call, as the provider would get it. */
export interface SentRequest {
	readonly model: Model<Api>;
	readonly context: Context;
	readonly options: SimpleStreamOptions;
	/** The text of all its messages, without the system prompt. */
	readonly text: string;
}

/** An answer: its text, or its parts. With `error` or a `status` from 400 up, the call fails. */
export type Answer =
	| string
	| {
			readonly text?: string;
			readonly stopReason?: AssistantMessage["stopReason"];
			readonly toolCall?: { readonly name: string; readonly arguments?: JsonObject };
			readonly error?: string;
			readonly status?: number;
			readonly usage?: Partial<AssistantMessage["usage"]>;
	  };

/** An answer, or a function that makes one from the request. */
export type ScriptedReply = Answer | ((request: SentRequest) => Answer | Promise<Answer>);

/** A summary that the default preset accepts. `extra` goes at the end of its last section. */
export function sixSections(extra = ""): string {
	const titles = ["Goal", "Constraints", "Progress", "Decisions", "Open problems", "Next action"];
	const sections = titles.map((title, index) => `## ${index + 1}. ${title}\nScripted text for part ${index + 1}.`);
	return `${sections.join("\n\n")}\n${extra}`.trim();
}

/** `test/model`, with a window of 200,000 tokens and no reasoning, unless `fields` say otherwise. */
export function testModel(fields: Partial<Model<Api>> = {}): Model<Api> {
	return {
		provider: "test",
		id: "model",
		name: fields.id ?? "model",
		api: "openai-completions",
		baseUrl: "",
		reasoning: false,
		input: ["text", "image"],
		cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 },
		contextWindow: 200_000,
		maxTokens: 16_000,
		...fields,
	};
}

function textOf({ messages }: Context): string {
	const blocks = messages.flatMap(({ content }): string[] =>
		typeof content === "string" ? [content] : content.flatMap((block) => (block.type === "text" ? block.text : [])),
	);
	return blocks.join("\n\n");
}

async function respond(reply: ScriptedReply, request: SentRequest): Promise<AssistantMessage> {
	await request.options.onPayload?.({ messages: request.context.messages }, request.model);
	const given = typeof reply === "function" ? await reply(request) : reply;
	const { text = "", toolCall, error, usage, ...answer } = typeof given === "string" ? { text: given } : given;
	const status = answer.status ?? (error === undefined ? 200 : undefined);
	if (status) await request.options.onResponse?.({ status, headers: {} }, request.model);
	if (status === undefined || status >= 400) throw new Error([status, error].filter(Boolean).join(" "));
	const content = [fauxText(text), ...(toolCall ? [fauxToolCall(toolCall.name, toolCall.arguments ?? {})] : [])];
	const message = fauxAssistantMessage(content, { stopReason: answer.stopReason ?? (toolCall ? "toolUse" : "stop") });
	const [input, output] = [Math.ceil(request.text.length / 4), Math.ceil(text.length / 4)];
	return { ...message, usage: { ...message.usage, input, output, totalTokens: input + output, ...usage } };
}

function validAnswer({ text }: SentRequest): string {
	return sixSections() + logIfAsked(text, "Scripted log.");
}

export type Scripted = SessionView["models"]["streamSimple"];

/** Adds each call to `requests` and answers it with the next reply; the last one repeats. */
export function scripted(replies: readonly ScriptedReply[], requests: SentRequest[]): Scripted {
	return (model, context, options = {}) => {
		const request = { model, context, options, text: textOf(context) };
		const reply = replies[requests.push(request) - 1] ?? replies.at(-1) ?? validAnswer(request);
		const stream = createAssistantMessageEventStream();
		void respond(reply, request)
			.catch((error: unknown) => fauxAssistantMessage([], { stopReason: "error", errorMessage: messageOf(error) }))
			.then((message) => stream.end({ ...message, api: model.api, provider: model.provider, model: model.id }));
		return stream;
	};
}
