import { normalizeContext } from "@earendil-works/pi-ai";
import { describe, expect, test } from "vitest";
import {
	differenceFrom,
	extendBody,
	thinkingBudgetOf,
	withBodyLimit,
	withThinkingOf,
} from "../../src/providers/request-body.ts";
import { compact, conversation } from "../../src/testing/index.ts";
import { createBed } from "../bed/index.ts";
import { adapter } from "./adapter.ts";

const BEDROCK = "bedrock-converse-stream";
const CLAUDE = "us.anthropic.claude-sonnet-4-5-20250929-v1:0";
const KEEPS_THINKING = "us.anthropic.claude-sonnet-4-6";

/** The bodies that Pi builds for a turn that ends in a tool result, and for the same with an instruction. None is sent. */
async function bodies(api, id, laterOptions = {}) {
	const { provider } = await createBed();
	const { model, streamSimple } = await adapter(api, provider.url, { id, maxTokens: 64_000 });
	const call = { type: "toolCall", id: "call12345", name: "read", arguments: { path: "a.png" } };
	const usage = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, totalTokens: 0 };
	const image = { type: "image", mimeType: "image/png", data: "AAAA" };
	const turn = [
		{ role: "user", content: "Work.", timestamp: 1 },
		{ role: "assistant", content: [call], api, provider: model.provider, model: id, usage, stopReason: "toolUse" },
		{ role: "toolResult", toolCallId: call.id, toolName: "read", content: [{ type: "text", text: "A" }, image] },
	];
	const build = async (messages, options) => {
		const built = Promise.withResolvers();
		const onPayload = (payload) => {
			built.resolve(payload);
			throw new Error("dry run");
		};
		const { errorMessage } = await streamSimple(
			model,
			{ messages },
			{ reasoning: "high", onPayload, ...options },
		).result();
		expect(errorMessage).toContain("dry run");
		return built.promise;
	};
	const next = await build([...turn, { role: "user", content: "Summarize.", timestamp: 2 }], laterOptions);
	return { last: await build(turn), next };
}

test.each([
	["google-generative-ai", "gemini-2.5-pro", (body) => body.config.maxOutputTokens],
	["google-generative-ai", "gemini-3-pro-preview", (body) => body.config.maxOutputTokens],
	[BEDROCK, CLAUDE, (body) => body.inferenceConfig.maxTokens],
	["mistral-conversations", "devstral-medium", (body) => body.maxTokens],
])("on %s, %s repeats the last body, and its output limit can be set", async (api, id, limitOf) => {
	const { last, next } = await bodies(api, id, { maxTokens: 5000 });
	expect(differenceFrom(last, next)).toBeUndefined();
	expect(differenceFrom(next, last)).toMatch(/message/);
	expect(limitOf(withBodyLimit(next, 3333))).toBe(3333);
});

describe("Bedrock", () => {
	test("keeps its cache point and its thinking budget where the last request had them", async () => {
		const { last, next } = await bodies(BEDROCK, CLAUDE, { thinkingBudgets: { high: 2000 } });
		expect(thinkingBudgetOf(last)).toBe(16_384);
		expect(differenceFrom(last, withThinkingOf(last, next))).toBeUndefined();
		expect(last.messages.at(-1).content.at(-1)).toHaveProperty("cachePoint");
		const instruction = { role: "user", content: [{ text: "Summarize." }] };
		expect(extendBody(last, last, next)).toEqual({ ...last, messages: [...last.messages, instruction] });
	});

	test("is told of the tools that a structured tail calls", async () => {
		const { provider } = await createBed();
		const { model, streamSimple } = await adapter(BEDROCK, provider.url, { id: KEEPS_THINKING });
		const by = { api: BEDROCK, provider: model.provider, model: KEEPS_THINKING };
		const call = { type: "toolCall", id: "call1", name: "read", arguments: {} };
		const result = { role: "toolResult", toolCallId: "call1", toolName: "read", content: [], timestamp: 1 };
		const chat = conversation().user("Work.").assistant([call], by).message(result).assistant("Done.", by);
		const [{ context, options }] = (await compact(chat, { preset: "default", model, thinkingLevel: "low" })).requests;

		let body = {};
		const onPayload = (payload) => {
			body = payload;
			throw new Error("dry run");
		};
		await streamSimple(model, normalizeContext(context), { toolChoice: options.toolChoice, onPayload }).result();
		expect(JSON.stringify(body.messages)).toContain("toolUse");
		expect(body.toolConfig.tools.map(({ toolSpec }) => toolSpec.name)).toEqual(["read"]);
	});
});
