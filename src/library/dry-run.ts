/** The whole compaction, with every model call recorded and answered by a stand-in instead of being sent. */
import {
	type Api,
	type AssistantMessageEventStream,
	type Context,
	calculateCost,
	createAssistantMessageEventStream,
	fauxAssistantMessage,
	type Message,
	type Model,
	type SimpleStreamOptions,
	type Usage,
} from "@earendil-works/pi-ai";
import { Meter } from "../session/meter.ts";
import { modelName } from "../session/models.ts";
import { sum } from "../session/size.ts";
import { type CompactOptions, runCompaction } from "./compact.ts";
import type { Damage } from "./damage.ts";
import { type HeadlessPi, withHeadlessPi } from "./headless-pi.ts";
import { openSession } from "./open-session.ts";
import { restrictModels } from "./restrict-models.ts";

/** The 1,500 words that a checkpoint is asked to have. */
const ASSUMED_ANSWER_TOKENS = 2000;
const PLACEHOLDER = "[dry run: the model's answer to the previous request]";
/** In six sections, so that validation passes and no retry is listed. */
const STAND_IN = [1, 2, 3, 4, 5, 6].map((section) => `## ${section}. Section\n${PLACEHOLDER} ${section}`).join("\n\n");

/** A request as it would be handed to Pi's provider client. */
export interface PlannedRequest {
	/** `provider/id`. */
	readonly model: string;
	readonly thinkingLevel: string;
	readonly maxOutputTokens: number;
	readonly context: Context;
	/** In the provider's tokens, as the session's counts show them. */
	readonly inputTokens: number;
	/** In dollars, without any cache: for an answer of 2,000 tokens, and for one that reaches the output limit. */
	readonly cost: number;
	readonly maxCost: number;
}

/** What {@link planCompaction} found. */
export interface CompactionPlan {
	/** The version of this object's format. */
	readonly v: 1;
	/** If every first attempt succeeds. Where a request quotes an earlier answer, it holds a marked placeholder. */
	readonly requests: readonly PlannedRequest[];
	/** The sums over `requests`. */
	readonly cost: number;
	readonly maxCost: number;
	readonly damage: readonly Damage[];
}

export function usageOf(input: number, output: number): Usage {
	const cost = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, total: 0 };
	return { input, output, cacheRead: 0, cacheWrite: 0, totalTokens: input + output, cost };
}

function plan(model: Model<Api>, context: Context, meter: Meter, options: SimpleStreamOptions = {}): PlannedRequest {
	const { systemPrompt = "", messages, tools } = context;
	const framing = systemPrompt + (tools ? JSON.stringify(tools) : "");
	const quoted = JSON.stringify(messages).includes(PLACEHOLDER) ? ASSUMED_ANSWER_TOKENS : 0;
	const sent: Message[] = [{ role: "user", content: framing, timestamp: 0 }, ...messages];
	const inputTokens = Math.round(sum(sent, (message) => meter.tokensOf({ entryId: "", message }))) + quoted;
	const maxOutputTokens = Math.min(model.maxTokens, options.maxTokens ?? Infinity);
	const costAt = (output: number): number => calculateCost(model, usageOf(inputTokens, output)).total;
	return {
		model: modelName(model),
		thinkingLevel: options.reasoning ?? "off",
		maxOutputTokens,
		context,
		inputTokens,
		cost: costAt(Math.min(ASSUMED_ANSWER_TOKENS, maxOutputTokens)),
		maxCost: costAt(maxOutputTokens),
	};
}

/** What follows the sections in a valid answer to `request`. */
export function logIfAsked(request: string, log: string): string {
	return request.includes("between <log> and </log>") ? `\n\n<log>\n${log}\n</log>` : "";
}

function standInAnswer({ api, provider, id }: Model<Api>, { messages }: Context): AssistantMessageEventStream {
	const stream = createAssistantMessageEventStream();
	const message = {
		...fauxAssistantMessage(STAND_IN + logIfAsked(JSON.stringify(messages.at(-1)), PLACEHOLDER)),
		api,
		provider,
		model: id,
	};
	stream.push({ type: "done", reason: "stop", message });
	return stream;
}

/** From now on, each model call is added to `requests` and answered by a stand-in. */
export function recordRequests(pi: HeadlessPi, requests: PlannedRequest[]): void {
	const meter = Meter.of(pi.session.sessionManager.getBranch());
	const record = (model: Model<Api>, context: Context, given?: object): AssistantMessageEventStream => {
		requests.push(plan(model, context, meter, given));
		return standInAnswer(model, context);
	};
	// Plugins and Pi's own summarizer all reach a provider through these two.
	pi.models.streamSimple = record;
	pi.models.stream = record;
}

/** The requests that {@link compactSession} would send, and their estimated cost. It sends nothing and needs no login. */
export async function planCompaction(path: string, options: Omit<CompactOptions, "out"> = {}): Promise<CompactionPlan> {
	const { manager, damage } = await openSession(path, options);
	const requests: PlannedRequest[] = [];
	await withHeadlessPi(manager, options, (pi) => {
		recordRequests(pi, requests);
		restrictModels(pi, options);
		return runCompaction(pi, options);
	});
	const total = (key: "cost" | "maxCost"): number => sum(requests, (request) => request[key]);
	return { v: 1, requests, cost: total("cost"), maxCost: total("maxCost"), damage };
}
