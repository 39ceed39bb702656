import { describe, expect, test } from "vitest";
import { createBed, emit, httpError, summaryText } from "../bed/index.ts";

async function start(options, tokens = 40_000) {
	const bed = await createBed(options);
	const pi = await bed.sdk({ session: bed.generate({ tokens }), ui: true });
	const compact = async (session = pi) => {
		await session.compact();
		return (await session.compactions()).at(-1).details;
	};
	const refused = () => bed.provider.requestsOf(({ status }) => status !== 200).map(({ refusal }) => refusal);
	return { bed, pi, compact, refused, sent: () => bed.provider.requestsOf("summary") };
}

describe("a model that drops its thinking at the next user message", () => {
	async function afterTurn(api, id, steps, chars, dropsEarlierThinking = true) {
		const setup = await start({ api, model: { id }, thinking: "low", provider: { dropsEarlierThinking } });
		setup.bed.provider.agent.queue(...Array(steps).fill({ ...emit(chars), thinking: "Next." }));
		await setup.pi.prompt("Work");
		return { ...setup, details: await setup.compact() };
	}

	test.each([
		["anthropic-messages", "claude-haiku-4-5", 12, 100],
		["anthropic-messages", "claude-sonnet-4-20250514", 5, 48_000],
		["openai-responses", "gpt-5.2", 5, 48_000],
	])("is not sent a request that would miss the cache: %s %s", async (...turn) => {
		const { details, sent, pi } = await afterTurn(...turn);
		await pi.waitForNotification(/request was skipped: this model drops its thinking/);
		expect(details.cachedRequest).toEqual({ used: false, reason: expect.stringContaining("drops its thinking") });
		expect(sent().map(({ usage }) => usage.cacheWrite)).toEqual([0]);
	});

	test.each([
		["anthropic-messages", "claude-haiku-4-5", 3, 100, true],
		["openai-responses", "gpt-5.2", 12, 100, true],
		["anthropic-messages", "claude-sonnet-4-6", 12, 100, false],
		["openai-responses", "gpt-5.6", 5, 48_000, false],
	])("or keeps it, is where little is lost: %s %s", async (...turn) => {
		const { details, sent } = await afterTurn(...turn);
		expect(details.cachedRequest.used).toBe(true);
		expect(sent()[0].usage.cacheRead / sent()[0].tokens).toBeGreaterThan(0.9);
	});
});

describe.each(["mistral-conversations", "openai-completions"])("Mistral on %s", (api) => {
	const options = { api, model: { id: "devstral-medium" }, provider: { strictRoles: true } };

	test("takes the cached attempt after a tool result, and the run goes on", async () => {
		const smartCompaction = { thresholdMode: "hard", hardLimitTokens: 50_000 };
		const { bed, pi, refused } = await start({ ...options, smartCompaction });
		bed.provider.agent.queue(emit(100), emit(48_000));
		const answer = await pi.prompt("Work");
		expect(refused()).toEqual([]);
		expect(answer).toBe("Done.");
		expect((await pi.compactions())[0].details.cachedRequest.used).toBe(true);
	});

	test("takes a structured tail that ends in a tool result", async () => {
		const settings = { compaction: { keepRecentTokens: 1 } };
		const { bed, pi, compact, refused, sent } = await start({ ...options, thinking: "low", settings });
		bed.provider.agent.queue(emit(100));
		await pi.prompt("Work");
		await compact(await pi.restart());
		expect(refused()).toEqual([]);
		expect(
			sent()[0]
				.messages.slice(-3)
				.map(({ role }) => role),
		).toEqual(["tool", "assistant", "user"]);
	});
});

test("near a full window, an API whose body is rebuilt still leaves room for the answer", async () => {
	const model = { contextWindow: 100_000 };
	const { bed, pi, compact, sent } = await start({
		api: "mistral-conversations",
		model,
		settings: { compaction: { enabled: false } },
	});
	bed.provider.agent.queue({ text: "Done.", usage: { input: 95_000, cacheRead: 0, cacheWrite: 0 } });
	bed.provider.agent.queue({ text: "Done.", usage: { input: 95_100, cacheRead: 0, cacheWrite: 0 } });
	await pi.prompt("Work");
	await pi.prompt("More");
	bed.provider.summary.always(summaryText({ words: 1500 }));
	expect(await compact()).toMatchObject({ attempts: 1, cachedRequest: { used: true } });
	expect(sent()[0].maxTokens).toBeGreaterThanOrEqual(3000);
});

describe("OpenRouter", () => {
	const model = { provider: "openrouter", id: "anthropic/claude-opus-4.6", maxTokens: 128_000 };

	test("gets the last request's output limit and cache markers again", async () => {
		const options = { api: "openai-completions", model, thinking: "high", provider: { inputFactor: 1.12 } };
		const { bed, pi, compact, refused, sent } = await start(options, 100_000);
		bed.provider.agent.queue(emit(100));
		await pi.prompt("Work");
		const last = bed.provider.lastRequest("agent");
		await compact();
		expect(refused()).toEqual([]);
		expect(sent()[0].maxTokens).toBe(last.maxTokens);
		expect(JSON.stringify(last.body.messages.at(-1))).toContain("cache_control");
		expect(sent()[0].body.messages.slice(0, -1)).toEqual(last.body.messages);
		expect(JSON.stringify(sent()[0].body.messages.at(-1))).not.toContain("cache_control");
	});

	test("is asked again with the output limit that the credit covers", async () => {
		const { bed, compact, sent } = await start({ api: "openai-completions", model });
		const tooDear = httpError(
			402,
			"This request requires more credits, or fewer max_tokens. You can only afford 30104.",
		);
		bed.provider.summary.always(({ maxTokens }) => (maxTokens > 30_104 ? tooDear : summaryText()));
		await compact();
		expect(sent().map(({ status }) => status)).toEqual([402, 200]);
	});
});

test("a 413 for a rate limit teaches no byte limit", async () => {
	const { bed, pi } = await start({ api: "openai-completions" });
	bed.provider.agent.queue(httpError(413, "Request too large for model m on tokens per minute (TPM): Limit 12000"));
	expect(await pi.prompt("Work")).toBe("Done.");
	expect((await pi.entries()).filter(({ data }) => data?.bytes)).toEqual([]);
	expect(pi.notifications.filter(({ message }) => /bytes/.test(message))).toEqual([]);
});
