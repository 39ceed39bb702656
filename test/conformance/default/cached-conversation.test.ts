import { afterEach, describe, expect, test, vi } from "vitest";
import { APIS, callTool, createBed, emit, httpError, summaryText } from "../../bed/index.ts";

afterEach(() => vi.useRealTimers());

/** A session whose cache is warm. */
async function warm(options = {}, tokens = 50_000) {
	const bed = await createBed(options);
	const pi = await bed.sdk({ session: bed.generate({ tokens }), ui: true });
	bed.provider.agent.queue(emit(500));
	await pi.prompt("Carry on with the parser.");
	const compact = async () => {
		await pi.compact();
		return (await pi.compactions()).at(-1).details;
	};
	return { bed, pi, compact, sent: () => bed.provider.requestsOf("summary") };
}

const listOf = ({ body }) => body.messages ?? body.input;
const fieldsOf = ({ body: { messages, input, max_tokens, max_completion_tokens, max_output_tokens, ...fields } }) =>
	fields;

describe.each(APIS)("on %s", (api) => {
	test("repeats the last request with one short instruction, and reads it from the cache", async () => {
		const { bed, compact, sent } = await warm({ api, thinking: "medium" });
		const last = bed.provider.lastRequest("agent");
		const details = await compact();

		expect(sent()).toHaveLength(1);
		const [request] = sent();
		expect(fieldsOf(request)).toEqual(fieldsOf(last));
		expect(listOf(request).slice(0, -1)).toEqual(listOf(last));
		expect(request.tokens - last.tokens).toBeLessThan(800);
		expect(request.usage.cacheRead / request.tokens).toBeGreaterThan(0.97);
		expect(request.usage.cacheWrite).toBe(0);
		expect(details.cachedRequest).toEqual({
			used: true,
			cacheRead: request.usage.cacheRead,
			input: request.usage.input,
		});
	});

	test("adds the messages since the last request when the cut lies beyond it", async () => {
		const { bed, pi, sent } = await warm({ api, smartCompaction: { thresholdMode: "hard", hardLimitTokens: 70_000 } });
		const content = `A PASTE ${"word ".repeat(20_000)}`;
		await pi.session.sendCustomMessage({ customType: "report", content, display: true });
		await pi.prompt("Read that.");

		const [request] = sent();
		expect(request.messages.at(-2).text).toBe("Done.");
		expect(request.text).not.toContain("word ".repeat(100));
		expect(request.usage.cacheRead / request.tokens).toBeGreaterThan(0.97);
		expect(bed.provider.lastRequest("agent").text).toContain("word ".repeat(20_000));
	});

	test("keeps what an earlier extension changed in the body", async () => {
		const redact = `export default (pi) => pi.on("before_provider_request", ({ payload }) => JSON.parse(JSON.stringify(payload).replaceAll("the parser", "[REDACTED]")));`;
		const { compact, sent } = await warm({ api, before: [redact] });
		expect((await compact()).cachedRequest.used).toBe(true);
		expect(sent()[0].text).toContain("Carry on with [REDACTED].");
		expect(sent()[0].usage.cacheRead / sent()[0].tokens).toBeGreaterThan(0.97);
	});
});

test("the instruction quotes the start of the first kept message", async () => {
	const { pi, compact, sent } = await warm({ settings: { compaction: { keepRecentTokens: 100 } } });
	await pi.prompt(`Now the lexer. ${"Details. ".repeat(100)}`);
	await compact();
	expect(sent()[0].lastText).toMatch(/Cover only what came before .* begins with "Now the lexer\. Details/);
});

test("the instruction says which message it means when earlier ones begin alike", async () => {
	const { pi, compact, sent } = await warm({ settings: { compaction: { keepRecentTokens: 100 } } });
	for (let n = 0; n < 3; n++) await pi.prompt(`Run the tests. ${"Details. ".repeat(100)}`);
	await compact();
	expect(sent()[0].lastText).toContain("it is number 3 of them");
});

test("the instruction asks to merge the previous checkpoint and to keep the facts, within maxSummaryTokens", async () => {
	const { pi, compact, sent } = await warm({ smartCompaction: { maxSummaryTokens: 4000 } });
	await compact();
	await pi.prompt("Deploy 9fceb02");
	await pi.prompt("word ".repeat(20_000));
	expect((await compact()).cachedRequest.used).toBe(true);
	expect(sent()[1].lastText).toMatch(/Merge the previous checkpoint.*word for word, where it belongs:\n9fceb02/s);
	expect(sent()[1].maxTokens).toBe(4000);
});

test.each([
	["a forced system prompt", `pi.on("before_agent_start", () => ({ systemPrompt: "Forced" }))`],
	[
		"a hidden tool",
		`pi.registerTool({ name: "t", label: "t", description: "t", parameters: { type: "object" }, execute() {}, prepareLoadout: () => ({ hiddenDeclarations: ["write"] }) })`,
	],
	["a change of tools during the run", `pi.on("tool_execution_end", () => pi.setActiveTools(["read", "emit"]))`],
])("it hits the cache with %s", async (_case, source) => {
	const { compact, sent } = await warm({ before: [`export default (pi) => { ${source} };`] });
	expect((await compact()).cachedRequest.used).toBe(true);
	expect(sent()[0].usage.cacheRead / sent()[0].tokens).toBeGreaterThan(0.97);
});

test("a request that failed does not take the place of the last answered one", async () => {
	const { bed, pi, compact } = await warm();
	bed.provider.agent.queue(httpError(500));
	await pi.prompt("FAILED PROMPT");
	expect((await compact()).cachedRequest.used).toBe(true);
	expect(bed.provider.lastRequest("summary").text).not.toContain("FAILED PROMPT");
});

test("it leaves the session's Anthropic thread alone", async () => {
	const { bed, pi, sent } = await warm({ model: { compat: { supportsMessageThreads: true } } });
	bed.provider.summary.always("Not six sections");
	await pi.compact().catch(() => {});
	await pi.prompt("Next");
	expect(sent()[0].usage.cacheRead).toBeGreaterThan(40_000);
	expect(sent()[0].thread).toBeUndefined();
	expect(bed.provider.lastRequest("agent").thread).toBe("continue");
});

test("it opens no Codex socket", async () => {
	const bed = await createBed({ api: "openai-codex-responses", settings: { transport: "auto" } });
	await (await bed.sdk({ session: bed.generate({ tokens: 40_000 }) })).compact();
	expect(bed.provider.upgradeAttempts).toBe(0);
});

test("it works with Anthropic's effort markers", async () => {
	const compat = { supportsMidConvoEffort: true, forceAdaptiveThinking: true };
	const { compact, sent } = await warm({ thinking: "high", model: { compat } });
	expect((await compact()).cachedRequest.used).toBe(true);
	expect(
		listOf(sent()[0])
			.slice(-3)
			.map(({ role }) => role),
	).toEqual(["user", "user", "system"]);
});

describe("near a full window", () => {
	const model = { contextWindow: 100_000, maxTokens: 64_000 };

	test("Pi's threshold reuses the captured thinking budget", async () => {
		const { bed, pi, sent } = await warm({ thinking: "high", model }, 70_000);
		const grow = ({ tokens }) => (sent().length === 0 && tokens < 90_000 ? emit(8000) : "Done.");
		bed.provider.agent.always(grow);
		await pi.prompt("Work");

		const [request] = sent();
		const last = bed.provider.requests[bed.provider.requests.indexOf(request) - 1];
		expect(last.thinking.budget_tokens).toBeLessThan(16_384);
		expect(request.thinking).toEqual(last.thinking);
		expect(request.maxTokens - request.thinking.budget_tokens).toBeGreaterThanOrEqual(3000);
		expect(request.tokens + request.maxTokens).toBeLessThanOrEqual(100_000);
		expect((await pi.compactions())[0].details).toMatchObject({ attempts: 1, cachedRequest: { used: true } });
	});

	test("the ladder runs if no summary fits", async () => {
		const { bed, pi, compact } = await warm({ model, settings: { compaction: { enabled: false } } });
		bed.provider.agent.queue({ text: "Done.", usage: { input: 98_500, cacheRead: 0, cacheWrite: 0 } });
		await pi.prompt("Work");
		expect((await compact()).cachedRequest).toEqual({ used: false, reason: "no room is left for the answer" });
	});
});

describe("it is not used, and nothing extra is sent, when", () => {
	test.each([
		["another model summarizes", { smartCompaction: { model: "other/helper" } }, () => {}, "not the session's model"],
		["a thinking level is configured", { smartCompaction: { thinkingLevel: "off" } }, () => {}, "not inherit"],
		["the model changed", {}, ({ pi }) => pi.setModel("other", "helper"), "another model"],
		[
			"the model changed within its provider",
			{ models: [{ provider: "loop", id: "second" }] },
			({ pi }) => pi.setModel("loop", "second"),
			"another model",
		],
		[
			"the thinking level changed",
			{ thinking: "low" },
			({ pi }) => pi.session.setThinkingLevel("off"),
			"thinking level changed",
		],
		["five minutes have passed", {}, () => vi.setSystemTime(Date.now() + 300_000), "five minutes"],
		[
			"a message was edited",
			{},
			({ pi: { session } }) =>
				session.sessionManager.appendContextEdit(session.getUserMessagesForForking()[0].entryId, { content: "x" }),
			"edited",
		],
		[
			"the session moved in its tree",
			{},
			({ pi: { session } }) => session.navigateTree(session.getUserMessagesForForking().at(-1).entryId),
			"another branch",
		],
		["it is over maxRequestBytes", {}, ({ pi }) => pi.command("/smart-compaction max-bytes 180000"), "maxRequestBytes"],
	])("%s", async (_case, options, act, reason) => {
		const setup = await warm(options);
		await act(setup);
		const details = await setup.compact();
		expect(details.cachedRequest).toEqual({ used: false, reason: expect.stringContaining(reason) });
		expect(setup.sent().map(({ messages }) => messages.length)).toEqual([1]);
	});

	test("the context overflowed", async () => {
		const { bed, pi } = await warm();
		bed.provider.agent.queue(httpError(400, "prompt is too long: 210000 tokens > 200000 maximum"));
		expect(await pi.prompt("Work")).toBe("Done.");
		expect((await pi.compactions())[0].details.cachedRequest.reason).toBe("the context overflowed");
	});

	test("a field of the rebuilt request would differ", async () => {
		const config = `export default { plugins: { meddle: { name: "meddle", apply: (hooks) => hooks.request.tap((request) =>
			({ ...request, options: { ...request.options, toolChoice: "none" } })) } } };`;
		const { compact, sent } = await warm({ agentFiles: { "pi-compaction.config.mjs": config } });
		expect((await compact()).cachedRequest.reason).toContain('differs from the last one in field "tool_choice"');
		expect(sent()).toHaveLength(1);
	});

	test("the rebuilt request would not repeat the last one", async () => {
		const config = `export default { plugins: { meddle: { name: "meddle", apply: (hooks) => hooks.request.tap((request) =>
			request.cachedMessages ? { ...request, context: { messages: request.context.messages.toSpliced(1, 0, { role: "user", content: "x", timestamp: 0 }) } } : request) } } };`;
		const { compact, sent } = await warm({ agentFiles: { "pi-compaction.config.mjs": config } });
		const details = await compact();
		expect(details.cachedRequest.reason).toMatch(/differs from the last one in message \d/);
		expect(details.attempts).toBe(1);
		expect(sent()).toHaveLength(1);
	});
});

test("it is still used just under five minutes later", async () => {
	const { compact } = await warm();
	vi.setSystemTime(Date.now() + 270_000);
	expect((await compact()).cachedRequest.used).toBe(true);
});

test("a tool call in the answer is not executed, and the ladder takes over", async () => {
	const { bed, compact } = await warm();
	bed.provider.summary.queue({ ...callTool("emit", { chars: 5 }), text: summaryText() });
	expect(await compact()).toMatchObject({
		attempts: 2,
		cachedRequest: { used: false, reason: "the model called a tool" },
	});
	expect(bed.emitted()).toHaveLength(1);
});

test("an authentication error in it stops the ladder too", async () => {
	const { bed, pi, sent } = await warm();
	bed.provider.summary.queue(httpError(401));
	await expect(pi.compact()).rejects.toThrow();
	expect(sent()).toHaveLength(1);
});

test("a cache miss caused by a later extension is reported", async () => {
	const rewrite = `export default (pi) => pi.on("before_provider_request", ({ payload }) => ({ ...payload, system: [{ type: "text", text: "Other" }] }));`;
	const { pi, compact } = await warm({ after: [rewrite] });
	expect((await compact()).cachedRequest).toMatchObject({ used: true, cacheMiss: true });
	await pi.waitForNotification(/missed the prompt cache.*list pi-compaction-pipeline last/);
});
