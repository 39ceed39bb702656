import { expect, test } from "vitest";
import { createBed, hold, httpError, summaryText } from "./index.ts";

const LONG = "word ".repeat(1600);
const marked = (text) => [{ type: "text", text, cache_control: { type: "ephemeral" } }];
const user = (content) => ({ role: "user", content });

/** Sends hand-written bodies, to reach the rules that Pi's own requests never break. */
async function client(path, options = {}) {
	const { provider } = await createBed({ provider: options });
	const post = async (body) => {
		const init = { method: "POST", body: JSON.stringify({ model: "main", ...body }) };
		return (await fetch(`${provider.url}/loop${path}`, init)).text();
	};
	const record = async (body) => {
		await post(body);
		return provider.lastRequest();
	};
	return { provider, post, record, cacheRead: async (body) => (await record(body)).usage.cacheRead };
}

test("Anthropic caches only at markers, looks 20 blocks back, and loses messages when settings change", async () => {
	const { provider, record, cacheRead } = await client("/v1/messages");
	const system = marked(LONG);
	const later = (count) => [user(LONG), ...Array(count - 1).fill(user("more")), user(marked("last"))];

	expect((await record({ system: LONG, messages: [user(LONG)] })).usage).toMatchObject({ input: 4000, cacheWrite: 0 });
	provider.agent.queue(httpError(500));
	await record({ system, messages: [user(marked(LONG))] });
	expect((await record({ system, messages: [user(marked(LONG))] })).usage).toMatchObject({ cacheWrite: 4000 });

	expect(await cacheRead({ system: LONG, messages: [user(LONG)] })).toBe(0);
	expect(await cacheRead({ system, messages: later(20) })).toBe(2000);
	expect(await cacheRead({ system, messages: later(19) })).toBe(4000);
	expect(await cacheRead({ system, messages: later(1), tool_choice: { type: "none" } })).toBe(2000);
	expect(await cacheRead({ system, messages: later(1), thinking: { type: "adaptive" } })).toBe(2000);
	expect(await cacheRead({ system, messages: later(1), tools: [{ name: "new" }] })).toBe(0);
});

test("OpenAI caches the longest prefix per cache key and effort", async () => {
	const { cacheRead } = await client("/responses");
	expect(await cacheRead({ input: [user(`${LONG}a`)], prompt_cache_key: "one" })).toBe(0);
	expect(await cacheRead({ input: [user(`${LONG}b`)], prompt_cache_key: "one" })).toBeGreaterThan(1700);
	expect(await cacheRead({ input: [user(LONG)], prompt_cache_key: "two" })).toBe(0);
	expect(await cacheRead({ input: [user(LONG)], prompt_cache_key: "one", reasoning: { effort: "low" } })).toBe(0);
});

test("Anthropic refuses an unanswered call, a budget without room, and altered or moved thinking", async () => {
	const { provider, post, record } = await client("/v1/messages", { boundSignatures: true });
	const call = { role: "assistant", content: [{ type: "tool_use", id: "a", name: "read", input: {} }] };
	expect((await record({ messages: [user("Go."), call, user("Well?")] })).refusal).toBe("pairing");
	const budget = { max_tokens: 2048, thinking: { type: "enabled", budget_tokens: 2048 } };
	expect((await record({ messages: [user("Go.")], ...budget })).refusal).toBe("thinking-budget");

	provider.agent.queue({ thinking: "Hm.", text: "Yes." });
	const [signature] = (await post({ messages: [user("Go.")] })).match(/loopback\.[^"]+/);
	const replay = (first, thinking) => [
		user(first),
		{ role: "assistant", content: [{ type: "thinking", thinking, signature }] },
		user("More."),
	];
	const dropping = { type: "adaptive", block_binding: { prefix_mismatch_behavior: "drop_block" } };
	expect((await record({ messages: replay("Go.", "Hm.") })).status).toBe(200);
	expect((await record({ messages: replay("Go.", "Hm!") })).refusal).toBe("signature");
	expect((await record({ messages: replay("Other.", "Hm.") })).refusal).toBe("signature");
	expect(await record({ messages: replay("Other.", "Hm."), thinking: dropping })).toMatchObject({ droppedThinking: 1 });
});

test("one slot serves in turn and keeps only the last prefix", async () => {
	const { provider, post, cacheRead } = await client("/chat/completions", { oneSlot: true });
	const held = hold("First.");
	provider.agent.queue(held);
	const first = post({ messages: [user(LONG)] });
	await held.request;
	const second = post({ messages: [user(`other ${LONG}`)] });
	const waiting = await provider.waitForRequest("agent", 2);
	expect(waiting.servedAt).toBeUndefined();
	held.release();
	await Promise.all([first, second]);
	expect(await cacheRead({ messages: [user(LONG)] })).toBe(0);
	expect(await cacheRead({ messages: [user(LONG)] })).toBeGreaterThan(0);
});

test("each kind of request has its own script, and a summary is cut at the output limit", async () => {
	const { provider, post } = await client("/responses", { keepContent: false });
	provider.summary.queue(summaryText({ words: 500 }));
	expect(await post({ input: [user("<checkpoint-request>")], max_output_tokens: 50 })).toContain("response.incomplete");
	expect(await post({ input: [user("<checkpoint-request>")] })).toContain("## 6. Resume anchor");
	expect(await post({ input: [user("<state-request>")] })).toContain("No changes.");
	expect(await post({ input: [user("Go."), { type: "compaction_trigger" }] })).toContain("artifact-1");
	expect(provider.requests.map(({ kind }) => kind)).toEqual(["summary", "summary", "state", "remote-compaction"]);
	expect(provider.lastRequest().messages).toEqual([]);
});
