// More refusals that would come back with every request. Pi alone stays stuck in them.
import { expect, test } from "vitest";
import { createBed, emit, httpError, NO_RESIZING } from "../../bed/index.ts";

const open = (options = {}) => createBed({ api: "openai-completions", ...options });
const imagesIn = ({ messages }) => messages.flatMap(({ images }) => images).length;
const refusals = (bed) => bed.provider.requestsOf(({ kind, status }) => kind === "agent" && status >= 400);

test.each([16_384, 32_768])("a learned window of %d also bounds the output limit, as vLLM demands", async (window) => {
	const bed = await open({
		model: { contextWindow: 131_000, maxTokens: 16_384 },
		provider: { contextWindow: window, inputFactor: 1 },
	});
	bed.provider.agent.queue(...Array(25).fill(emit(6000)), "Finished.");
	const pi = await bed.sdk();
	expect(await pi.prompt("Work.")).toBe("Finished.");
	expect(await (await pi.restart()).prompt("More.")).toBe("Done.");
	expect(refusals(bed)).toHaveLength(1);
	expect(bed.provider.requestsOf(({ refusal }) => refusal)).toHaveLength(1);
});

test.each([
	["Copilot", "prompt token count of 17000 exceeds the limit of 16384"],
	["SGLang, Together", "The input (17000 tokens) is longer than the model's context length (16384 tokens)."],
	["vLLM", "The decoder prompt (length 17000) is longer than the maximum model length of 16384."],
	["LiteLLM", "Input length (17000) exceeds model's maximum context length (16384)."],
	["xAI", "This model's maximum prompt length is 16384 but the request contains 17000 tokens."],
	["Mistral", "Prompt contains 17000 tokens, too large for model with 16384 maximum context length"],
	["Kimi", "Your request exceeded model token limit: 16384 (requested: 17000)"],
	["DashScope", "Range of input length should be [1, 16384]"],
	["Poolside", "Input length 17000 exceeds the maximum allowed input length of 16384 tokens."],
	["Anthropic", "input length and `max_tokens` exceed context limit: 17000 + 2000 > 16384"],
	["TGI", "Input validation error: `inputs` tokens + `max_new_tokens` must be <= 16384. Given: 17000 `inputs` tokens"],
])("the window is learned from the words of %s", async (_server, message) => {
	const bed = await open({ model: { contextWindow: 131_000, maxTokens: 2000 } });
	let calls = 0;
	bed.provider.agent.always(({ tokens }) => {
		if (tokens > 16_384) return httpError(400, message);
		return calls++ < 14 ? emit(6000) : "Finished.";
	});
	expect(await (await bed.sdk()).prompt("Work.")).toBe("Finished.");
	expect(refusals(bed)).toHaveLength(1);
});

test.each([
	[500, "Conversation roles must alternate user/assistant/user/assistant/..."],
	[400, "Provider returned error: Unexpected role 'user' after role 'tool'"],
	[400, "A conversation must alternate between user and assistant roles."],
	[400, "deepseek-reasoner does not support successive user or assistant messages"],
])("a rule about roles is learned from a %d that says %j", async (status, message) => {
	const bed = await open();
	bed.provider.agent.always(({ messages }) =>
		messages.some(({ role }, at) => role === "user" && messages[at - 1]?.role === "tool")
			? httpError(status, message)
			: "Done.",
	);
	const pi = await bed.sdk({ session: bed.session().user("Go").tool("read", { path: "a" }, "x") });
	expect(await pi.prompt("Go on.")).toBe("Done.");
});

test.each([
	"too much media: 0 document pages + 21 images > 20",
	"messages.3.content.1.image.source.base64.data: At least one of the image dimensions exceed max allowed size for many-image requests: 2000 pixels",
	"Provider returned error: Too many images in request: 21, maximum allowed: 20",
])("a limit on images is learned from %j", async (message) => {
	const bed = await open({ settings: NO_RESIZING });
	bed.provider.agent.queue(...Array(21).fill(emit(40, { imageBytes: 600 })));
	bed.provider.agent.always((request) => (imagesIn(request) > 20 ? httpError(400, message) : "Done."));
	expect(await (await bed.sdk()).prompt("Look.")).toBe("Done.");
	expect(imagesIn(bed.provider.lastRequest("agent"))).toBeGreaterThanOrEqual(10);
});

const call = { toolCalls: [{ id: "c1", name: "bash" }] };
const answer = { toolCallId: "c1", toolName: "bash" };
test.each([
	["comes after the user spoke", (session) => session.assistant("", call).user("Stop.")],
	["comes twice", (session) => session.assistant("", call).result("Early.", answer)],
	["answers an aborted reply", (session) => session.assistant("", { ...call, stopReason: "aborted" })],
])("a result that %s is left out", async (_how, build) => {
	const bed = await createBed();
	const session = build(bed.session().user("Go")).result("Late.", answer).assistant("Noted.");
	expect(await (await bed.sdk({ session })).prompt("Go on.")).toBe("Done.");
});

test.each(["default", "instant"])("%s cuts a tool call that is larger than the window", async (preset) => {
	const bed = await open({ model: { contextWindow: 16_000, maxTokens: 2000 }, smartCompaction: { preset } });
	const content = "line of text\n".repeat(5000);
	const pi = await bed.sdk({ session: bed.session().user("Go").tool("write", { path: "a.ts", content }, "ok") });
	expect(await pi.prompt("Go on.")).toBe("Done.");
	const calls = bed.provider.lastRequest("agent").messages.flatMap(({ toolCalls }) => toolCalls);
	expect(calls.map(({ args }) => args)).toEqual([{ path: "a.ts" }]);
	expect(await pi.prompt("Next.")).toBe("Done.");
	expect(JSON.stringify(await pi.entries())).toContain(JSON.stringify(content));
});

test.each(["native", "project-state"])("%s goes on after a result without its call", async (preset) => {
	const bed = await createBed({ smartCompaction: { preset } });
	const session = bed.session().user("Go").result("Late.", answer).assistant("Noted.");
	expect(await (await bed.sdk({ session })).prompt("Go on.")).toBe("Done.");
});

test.each(["native", "project-state"])("%s goes on after a paste larger than the window", async (preset) => {
	const bed = await open({ model: { contextWindow: 64_000 }, smartCompaction: { preset } });
	const pi = await bed.sdk();
	await pi.prompt("a line of the log\n".repeat(20_000));
	expect(await pi.prompt("Next.")).toBe("Done.");
});
