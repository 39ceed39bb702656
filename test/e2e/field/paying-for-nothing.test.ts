// Requests that are refused, thrown away or billed for no gain.
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { callTool, createBed, emit, httpError, image, summaryText } from "../../bed/index.ts";

const warnings = (pi) => pi.notifications.filter(({ level }) => level !== "info").map(({ message }) => message);
const summaries = (bed) => bed.provider.requestsOf("summary");
const SMALL = { compaction: { keepRecentTokens: 100 } };
const FILLER = "Some more words. ".repeat(100);

function later(minutes) {
	vi.setSystemTime(Date.now() + minutes * 60_000);
	onTestFinished(() => void vi.useRealTimers());
}

describe("thinking as text", () => {
	const CLAUDE = { id: "claude-opus-5-6" };
	const quotes = ({ body }) =>
		JSON.stringify(body, (_key, value) => (value?.type === "thinking" ? null : value)).includes("SECRET-THOUGHT");
	const thoughtful = (bed) =>
		bed
			.session()
			.user("Fix it.")
			.assistant("Fixed the rounding.", { thinking: "SECRET-THOUGHT on rounding" })
			.user(FILLER);

	test.each([
		["claude-opus-5-6", false],
		["claude-fable-5", false],
		["~anthropic/claude-sonnet-latest", false],
		["claude-opus-4-5", true],
	])("is quoted to %s: %s", async (id, isQuoted) => {
		const bed = await createBed({ model: { id }, settings: SMALL });
		await (await bed.sdk({ session: thoughtful(bed) })).compact();
		expect(summaries(bed).map(quotes)).toEqual([isQuoted]);
	});

	test("is not quoted when the session's model stands in for another", async () => {
		const bed = await createBed({ model: CLAUDE, settings: SMALL, smartCompaction: { model: "other/helper" } });
		bed.provider.summary.queue("No sections", "No sections");
		await (await bed.sdk({ session: thoughtful(bed) })).compact();
		expect(summaries(bed).map(quotes)).toEqual([true, false, false]);
	});

	test.each([{ stop: "refusal" }, httpError(400, "Refused: reasoning_extraction")])(
		"is quoted once to a model of any name that answers %j",
		async (declined) => {
			const bed = await createBed({ settings: SMALL });
			bed.provider.summary.always((request) => (quotes(request) ? declined : summaryText()));
			const pi = await bed.sdk({ session: thoughtful(bed) });
			await pi.compact();
			bed.provider.agent.queue({ text: "More.", thinking: "SECRET-THOUGHT again" });
			await pi.prompt("Go on.");
			await pi.prompt(FILLER);
			await (await pi.restart()).compact();
			expect(summaries(bed).map(quotes)).toEqual([true, false, false]);
		},
	);

	test.each(["query", "id"])("that recall gave one model by %s does not reach one that refuses it", async (by) => {
		const models = [{ provider: "loop", ...CLAUDE }];
		const bed = await createBed({ models, settings: SMALL, smartCompaction: { preset: "instant" } });
		const pi = await bed.sdk({ session: thoughtful(bed), ui: true });
		await pi.compact();
		const { id } = (await pi.entries()).find(({ message }) => message?.role === "assistant");
		const recall = callTool("recall", by === "id" ? { id } : { query: "thought on rounding" });
		bed.provider.agent.queue(recall);
		await pi.prompt("What was it?");
		expect(quotes(bed.provider.lastRequest("agent"))).toBe(true);

		await pi.setModel("loop", CLAUDE.id);
		bed.provider.agent.queue(recall);
		await pi.prompt("And again?");
		expect(bed.provider.lastRequest("agent").text).toContain("Fixed the rounding.");
		expect(await pi.command("/smart-compaction recall SECRET-THOUGHT")).toContain("on rounding");
		await pi.prompt(FILLER);
		await (await pi.restart()).compact();
		expect(bed.provider.requestsOf(({ model }) => model === CLAUDE.id).filter(quotes)).toEqual([]);
	});
});

test("drafts go on during a run after one 429", async () => {
	const settings = { retry: { enabled: true, baseDelayMs: 1 } };
	const bed = await createBed({ settings, smartCompaction: { preset: "instant", prepareAtTokens: 50_000 } });
	bed.provider.summary.queue({ hang: true });
	let [turns, wasLimited] = [0, false];
	bed.provider.agent.always(async () => {
		if (turns === 1 && !wasLimited) {
			wasLimited = true;
			await bed.provider.waitForRequest("summary");
			return httpError(429, "Rate limit reached");
		}
		return turns++ < 8 ? { ...emit(turns === 1 ? 48_000 : 100), delayMs: 200 } : "Finished.";
	});
	const pi = await bed.sdk({ session: bed.generate({ tokens: 42_000 }) });
	expect(await pi.prompt("Work.")).toBe("Finished.");
	expect(summaries(bed)[0].aborted).toBe(true);
	expect(await pi.compactions()).toMatchObject([{ details: { pipeline: { reason: "background" } } }]);
});

describe("a summarizer without credit", () => {
	async function start(preset, model) {
		const bed = await createBed({ smartCompaction: { preset, model } });
		bed.provider.summary.queue(httpError(402, "Insufficient Balance"));
		return { bed, pi: await bed.sdk({ session: bed.generate({ tokens: 40_000 }), ui: true }) };
	}

	test("is stood in for by the session's model under instant, with a warning", async () => {
		const { bed, pi } = await start("instant", "other/helper");
		await pi.compact();
		expect(summaries(bed).slice(0, 2)).toMatchObject([{ model: "helper" }, { model: "main" }]);
		expect(warnings(pi)).toContainEqual(expect.stringMatching(/other\/helper refused.*Insufficient Balance/));
	});

	test.each([
		["default", "other/helper"],
		["instant", "inherit"],
	])("is asked once under %s with %s, and nobody else is", async (preset, model) => {
		const { bed, pi } = await start(preset, model);
		await expect(pi.compact()).rejects.toThrow();
		expect(summaries(bed)).toHaveLength(1);
	});
});

test.each([
	["You've reached your monthly Google AI Ultra allowance in third-party apps.", undefined],
	["已达到 5 小时的使用上限。", "1308"],
	["The key is out of budget", undefined],
])("a used-up allowance gets as many requests as from Pi: %s", async (message, code) => {
	const counts = [];
	for (const options of [{ extension: false }, {}]) {
		const settings = { retry: { enabled: true, baseDelayMs: 1 } };
		const bed = await createBed({ api: "openai-completions", settings, ...options });
		bed.provider.summary.always(httpError(429, message, code));
		const pi = await bed.sdk({ session: bed.session().user(FILLER).assistant("Yes.").user(FILLER.repeat(60)) });
		await expect(pi.compact()).rejects.toThrow();
		counts.push(bed.provider.requests.length);
		await pi.close();
	}
	expect(counts[1]).toBeGreaterThan(0);
	expect(counts[1]).toBeLessThanOrEqual(counts[0]);
});

describe("another compactor", () => {
	const INSTANT = { preset: "instant", prepareAtTokens: 40_000 };
	const handler = (body) =>
		`export default (pi) => { let n = 0; pi.on("session_before_compact", (event) => ${body}); };`;
	const ANSWER = `({ compaction: { ...event.preparation, summary: "Theirs." } })`;
	async function work(options) {
		const bed = await createBed({ smartCompaction: INSTANT, model: { contextWindow: 1_000_000 }, ...options });
		bed.provider.agent.queue(...Array(16).fill({ ...emit(40_000), delayMs: 100 }));
		const pi = await bed.sdk({ ui: true });
		expect(await pi.prompt("Work.")).toBe("Done.");
		return { bed, pi };
	}

	test.each([
		["vetoes before us", { before: [handler("({ cancel: true })")] }],
		["vetoes after us", { after: [handler("({ cancel: true })")] }],
		["answers after us", { after: [handler(ANSWER)] }],
	])("that %s is named once, and no more drafts are bought", async (_how, options) => {
		const { bed, pi } = await work(options);
		expect(summaries(bed)).toHaveLength(1);
		expect(warnings(pi)).toEqual([expect.stringMatching(/Another extension \(\S+\.ts\).*pi remove/)]);
	});

	test("is outlasted if it vetoes once", async () => {
		const { pi } = await work({ before: [handler("(n++ === 0 ? { cancel: true } : undefined)")] });
		expect((await pi.compactions()).length).toBeGreaterThan(1);
	});

	test("is tried again after a while", async () => {
		const { bed, pi } = await work({ after: [handler(`(n++ === 0 ? ${ANSWER} : undefined)`)] });
		later(20);
		bed.provider.agent.queue(emit(10));
		await pi.prompt("More.");
		await bed.provider.waitForRequest("summary", 2);
		expect(summaries(bed)).toHaveLength(2);
	});

	test("keeps the compaction that it started with a marker, but a name from the code is a focus", async () => {
		const bed = await createBed({ settings: SMALL, before: [handler(ANSWER)] });
		const pi = await bed.sdk({ session: bed.session().user("Go.").assistant("Gone.").user(FILLER), ui: true });
		await pi.compact("__other_compactor__");
		expect(await pi.compactions()).toMatchObject([{ summary: "Theirs." }]);
		expect(bed.provider.requests).toEqual([]);
		expect(warnings(pi)).toEqual([expect.stringContaining("left to it")]);
		await pi.prompt("Mend __init__ now.");
		await pi.prompt(FILLER);
		await pi.compact("__init__");
		expect(summaries(bed)).toHaveLength(1);
	});

	test("that has a recall tool is named at the first prompt", async () => {
		const tool = `pi.registerTool({ name: "recall", description: "Theirs", parameters: { type: "object" }, execute() {} })`;
		const before = [`export default (pi) => { ${tool}; pi.on("session_before_compact", () => {}); };`];
		const pi = await (await createBed({ smartCompaction: INSTANT, before })).sdk({ ui: true });
		await pi.prompt("One.");
		await pi.prompt("Two.");
		expect(warnings(pi)).toEqual([expect.stringContaining("recall tool")]);
	});
});

test("a tool that is added while a repair is in force does not change the head of the request", async () => {
	const compat = { supportsMidConvoSystemMessages: true, supportsMidConvoToolChanges: true };
	const bed = await createBed({ model: { compat, inputLimits: { images: { maxPerRequest: 1 } } } });
	const pi = await bed.sdk();
	await pi.session.prompt("Look.", { images: [image(2000, "a"), image(2000, "b")] });
	pi.session.setActiveToolsByName([...pi.session.getActiveToolNames(), "grep"]);
	await pi.prompt("Go on.");
	const [first, second] = bed.provider.requestsOf("agent");
	expect(second.text).toContain("An image was left out");
	expect([second.body.system, second.body.tools]).toEqual([first.body.system, first.body.tools]);
});

describe("the cached request", () => {
	async function compacted(options, minutes = 0) {
		const bed = await createBed(options);
		const pi = await bed.sdk({ session: bed.generate({ tokens: 40_000 }) });
		await pi.prompt("Go on.");
		await pi.prompt("And on.");
		later(minutes);
		await pi.compact();
		return { bed, cached: (await pi.compactions())[0].details.cachedRequest };
	}
	const keeping = {
		model: { compat: { supportsMidConvoEffort: true, forceAdaptiveThinking: true } },
		thinking: "high",
	};

	test.each(["anthropic-messages", "openai-responses", "openai-codex-responses"])(
		"takes a set thinking level on %s, where that keeps the cache",
		async (api) => {
			const { bed, cached } = await compacted({ api, ...keeping, smartCompaction: { thinkingLevel: "low" } });
			const [{ body, usage, tokens }] = summaries(bed);
			expect(cached.used).toBe(true);
			expect(JSON.stringify((body.messages ?? body.input).at(-1))).toContain('"effort":"low"');
			expect(usage.cacheRead / tokens).toBeGreaterThan(0.9);
		},
	);

	test("is not sent at a level that changes more than the marker", async () => {
		const { bed, cached } = await compacted({ ...keeping, smartCompaction: { thinkingLevel: "off" } });
		expect(cached).toMatchObject({ used: false, reason: expect.stringContaining("another thinking level") });
		expect(summaries(bed)).toHaveLength(1);
	});

	test.each([
		[{ id: "gpt-5.5" }, true],
		[{ provider: "deepseek" }, true],
		[{ id: "gpt-5.4" }, false],
	])("after 20 minutes on %j: %s", async (model, used) => {
		expect((await compacted({ api: "openai-completions", model }, 20)).cached.used).toBe(used);
	});
});

test("on Copilot, only what the user asked for is marked as the user's", async () => {
	const smartCompaction = { thresholdMode: "hard", hardLimitTokens: 50_000 };
	const bed = await createBed({ api: "openai-completions", model: { provider: "github-copilot" }, smartCompaction });
	bed.provider.agent.queue(emit(88_000), httpError(400, "Invalid request."), emit(40_000));
	const pi = await bed.sdk({ session: bed.generate({ tokens: 30_000 }) });
	expect(await pi.prompt("Work.")).toBe("Done.");
	const marked = () =>
		bed.provider.requestsOf(({ headers }) => headers["x-initiator"] === "user").map(({ kind }) => kind);
	expect(summaries(bed)).not.toEqual([]);
	expect(marked()).toEqual(["agent"]);
	await pi.prompt(FILLER.repeat(50));
	await pi.compact();
	expect(marked()).toEqual(["agent", "agent", "summary"]);
});
