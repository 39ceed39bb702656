import { expect, test } from "vitest";
import { compact, conversation, sixSections } from "../../../src/testing/index.ts";
import { createBed, emit, httpError, image } from "../../bed/index.ts";

const OWN = { api: "openai-completions" };
const thinking = { thinkingLevel: "high", model: { reasoning: true, contextWindow: 10_000_000 } };
const bytesOf = (value) => Buffer.byteLength(JSON.stringify(value));

function turns(count, chars, chat = conversation({ cwd: "/no/such/project" })) {
	for (let n = 0; n < count; n++) chat.user(`ASK-${n}`).assistant(`REPLY-${n} ${"x".repeat(chars)}`, OWN);
	return chat;
}

test.each(["anthropic-messages", "openai-responses"])(
	"on %s, reasoning and its signature go back unchanged",
	async (api) => {
		const bed = await createBed({ api, thinking: "medium", settings: { compaction: { keepRecentTokens: 1 } } });
		const first = await bed.sdk();
		bed.provider.agent.queue({ ...emit(9000), thinking: `Deep ${"thought ".repeat(900)}`, signature: "SIGNED+/=" });
		await first.prompt("Work");
		const original = bed.provider.lastRequest("agent").messages.find(({ thinking }) => thinking.length > 0);
		const pi = await first.restart();
		await pi.compact();

		const request = bed.provider.lastRequest("summary");
		expect(original.thinking[0].signature).toBe("SIGNED+/=");
		expect(request.messages).toContainEqual(original);
		expect(request.tools).toEqual(["emit"]);
		expect(request.toolChoice?.type ?? request.toolChoice).toBe("none");
		expect((await pi.compactions())[0].details.structuredTail).toEqual({ messages: 3, bytes: expect.any(Number) });
	},
);

test("it holds the newest whole turns up to 2.5 MB, and older ones stay in the text", async () => {
	const { requests, details } = await compact(turns(32, 100_000), thinking);
	const [text, ...rest] = requests[0].context.messages;
	expect(requests).toHaveLength(1);
	expect(details.structuredTail.messages).toBe(48);
	expect(details.structuredTail.bytes).toBeGreaterThan(2_400_000);
	expect(rest[0].content[0].text).toBe("ASK-8");
	expect(text.content).toContain("REPLY-7 ");
	expect(text.content).not.toContain("ASK-8");
});

test("the whole request stays under 3.5 MB and within the window", async () => {
	for (const [contextWindow, older, limit] of [
		[10_000_000, 20, 3_500_000],
		[300_000, 2, 284_000 * 3],
	]) {
		const chat = turns(older, 100_000);
		for (let n = 0; n < 30; n++)
			chat.user(`READ-${n}`).assistant([{ type: "thinking", thinking: "t".repeat(90_000 + n) }], OWN);
		const { requests } = await compact(chat, { ...thinking, model: { reasoning: true, contextWindow } });
		expect(bytesOf(requests[0].context)).toBeLessThanOrEqual(limit);
		expect(bytesOf(requests[0].context)).toBeGreaterThan(limit - 150_000);
	}
});

test("a turn that does not fit whole stays in the text, unless it is the only one", async () => {
	const longTurn = (chat) => {
		chat.user("LONG TURN");
		for (let n = 0; n < 30; n++) chat.assistant(`STEP-${n} ${"x".repeat(100_000)}`, OWN);
		return chat;
	};
	const followed = await compact(turns(1, 10, longTurn(conversation({ cwd: "/no/such/project" }))), thinking);
	expect(followed.details.structuredTail.messages).toBe(2);
	expect(
		(await compact(longTurn(conversation({ cwd: "/no/such/project" })), thinking)).details.structuredTail.messages,
	).toBe(24);
});

test("the previous checkpoint goes with it", async () => {
	const chat = turns(1, 10, conversation({ cwd: "/no/such/project" }).user("Old").compaction("EARLIER CHECKPOINT"));
	const { requests, details } = await compact(chat, thinking);
	expect(details).toHaveProperty("structuredTail");
	expect(requests[0].text).toContain("EARLIER CHECKPOINT");
});

test("turns by another model stay in the text", async () => {
	const chat = conversation({ cwd: "/no/such/project" })
		.user("Old")
		.assistant("BY ANOTHER", { ...OWN, model: "older" });
	const { requests, details } = await compact(turns(1, 10, chat), thinking);
	expect(requests[0].context.messages[0].content).toContain("BY ANOTHER");
	expect(details.structuredTail.messages).toBe(2);
});

test.each([
	["thinking is off", { ...thinking, thinkingLevel: "off" }],
	["the provider differs", { ...thinking, model: { ...thinking.model, provider: "other" } }],
	["the API differs", { ...thinking, model: { ...thinking.model, api: "openai-responses" } }],
	["another model summarizes", { ...thinking, models: [{ id: "b", reasoning: true }], settings: { model: "test/b" } }],
])("it is not used when %s", async (_case, setup) => {
	const { requests, details } = await compact(turns(2, 10), setup);
	expect(requests.map(({ context }) => context.messages.length)).toEqual([1]);
	expect(details).not.toHaveProperty("structuredTail");
});

test.each([
	["claude-opus-5-5", false],
	["anthropic/claude-sonnet-5.6", false],
	["global.anthropic.claude-fable-5-1", false],
	["gpt-6.2-sol", false],
	["claude-haiku-4-5", false],
	["gpt-5.4", false],
	["claude-opus-4-6", true],
	["claude-sonnet-5-20260601", true],
	["gpt-6.1-sol", true],
])("it is used only where its thinking arrives: %s, %s", async (id, hasTail) => {
	const reply = [
		{ type: "thinking", thinking: "A THOUGHT" },
		{ type: "text", text: "Done." },
	];
	const chat = conversation({ cwd: "/no/such/project" })
		.user("Work")
		.assistant(reply, { ...OWN, model: id });
	const { requests, details } = await compact(chat, { ...thinking, model: { ...thinking.model, id } });
	expect("structuredTail" in details).toBe(hasTail);
	const refusesQuotes = /claude-[a-z]+-5/.test(id);
	expect(requests[0].context.messages[0].content.includes("A THOUGHT")).toBe(!hasTail && !refusesQuotes);
});

test("only the last stretch uses it", async () => {
	const model = { reasoning: true, contextWindow: 32_000, maxTokens: 4000 };
	const { requests } = await compact(turns(40, 4000), { ...thinking, model });
	expect(requests.map(({ context }) => context.messages.length > 1)).toEqual([false, false, true]);
	expect(requests.flatMap(({ text }) => text.match(/ASK-\d+/g))).toHaveLength(40);
});

test("a rejected structured request is followed by the text transcript", async () => {
	const { requests, details } = await compact(turns(2, 10), { ...thinking, replies: [{ status: 400 }, sixSections()] });
	expect(requests.map(({ context }) => context.messages.length)).toEqual([6, 1]);
	expect(details).not.toHaveProperty("structuredTail");
});

test("images that Pi's settings block are not sent", async () => {
	const bed = await createBed({
		thinking: "low",
		settings: { images: { blockImages: true }, compaction: { keepRecentTokens: 1 } },
	});
	bed.provider.summary.queue(httpError(500));
	const pi = await bed.sdk({ session: bed.session().user("Look", [image()]).assistant("Seen").user("Next") });
	await pi.compact();
	const [structured] = bed.provider.requestsOf("summary");
	expect(structured.messages.length).toBeGreaterThan(1);
	expect(structured.messages.flatMap(({ images }) => images)).toEqual([]);
});
