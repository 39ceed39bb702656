import { afterEach, describe, expect, test, vi } from "vitest";
import { createBed, emit } from "../../bed/index.ts";

afterEach(() => vi.useRealTimers());

const pass = (minutes: number) => vi.setSystemTime(Date.now() + minutes * 60_000);

async function warm(options = {}) {
	const bed = await createBed(options);
	const pi = await bed.sdk({ session: bed.generate({ tokens: 40_000 }), ui: true });
	bed.provider.agent.queue(emit(500));
	await pi.prompt("Carry on.");
	const compact = async () => {
		await pi.compact();
		return (await pi.compactions()).at(-1).details.cachedRequest;
	};
	const skips = () => pi.notifications.map(({ message }) => message).filter((text) => /was skipped/.test(text));
	return { bed, pi, compact, skips };
}

describe.each([
	["long retention on Anthropic", { env: { PI_CACHE_RETENTION: "long" } }, 60],
	["long retention on OpenAI", { api: "openai-responses", env: { PI_CACHE_RETENTION: "long" } }, 60],
	["a lifetime in the model's entry", { model: { promptCache: { short: 900 } } }, 15],
	["GPT-5.6", { api: "openai-responses", model: { id: "gpt-5.6-sol" } }, 30],
])("with %s", (_case, options, minutes) => {
	test(`the cache is warm for ${minutes} minutes`, async () => {
		const { compact } = await warm(options);
		pass(minutes - 1);
		expect(await compact()).toMatchObject({ used: true });
	});

	test("and cold after that, without a warning", async () => {
		const { compact, skips } = await warm(options);
		pass(minutes);
		expect((await compact()).reason).toContain(`more than ${minutes} minutes`);
		expect(skips()).toEqual([]);
	});
});

test.each([
	[4, true],
	[6, false],
])("%i minutes after Pi last warmed the cache, warm is %s", async (minutes, used) => {
	const { bed, pi, compact } = await warm();
	const { usage } = pi.session.messages.at(-1);
	for (let n = 0; n < 3; n++) {
		pass(4.5);
		pi.session.sessionManager.appendUsage("cache_warm", bed.model.provider, bed.model.id, usage);
	}
	pass(minutes);
	expect(await compact()).toMatchObject({ used });
});

test.each(["anthropic-messages", "openai-responses"])(
	"on %s with markers of effort, a new thinking level does not rule it out",
	async (api) => {
		const compat = { supportsMidConvoEffort: true, forceAdaptiveThinking: true };
		const { bed, pi, compact } = await warm({ api, thinking: "high", model: { compat } });
		pi.session.setThinkingLevel("low");
		expect(await compact()).toMatchObject({ used: true });
		const { body, usage, tokens } = bed.provider.lastRequest("summary");
		expect(JSON.stringify((body.messages ?? body.input).at(-1))).toContain('"effort":"high"');
		expect(usage.cacheRead / tokens).toBeGreaterThan(0.97);
	},
);

test("after a closing update of the tools, a reply comes before the instruction", async () => {
	const compat = { supportsMidConvoSystemMessages: true, supportsMidConvoToolChanges: true };
	const bed = await createBed({ model: { compat }, settings: { compaction: { keepRecentTokens: 500 } } });
	const pi = await bed.sdk();
	await pi.prompt("word ".repeat(30_000));
	pi.session.setActiveToolsByName([...pi.session.getActiveToolNames(), "grep"]);
	await pi.prompt("more ".repeat(5000));
	await pi.compact();
	const { body, usage, tokens } = bed.provider.lastRequest("summary");
	expect(body.messages.slice(-3).map(({ role }) => role)).toEqual(["system", "assistant", "user"]);
	expect(usage.cacheRead / tokens).toBeGreaterThan(0.97);
});

describe("a lasting reason to skip is told once", () => {
	const counter = `let n = 0; export default { plugins: { meddle: { name: "meddle", apply: (hooks) => hooks.request.tap((request) =>
		request.cachedMessages ? { ...request, context: { messages: request.context.messages.toSpliced(n++ ? 1 : 9, 0, { role: "user", content: "x", timestamp: 0 }) } } : request) } } };`;
	const agentFiles = { "pi-compaction.config.mjs": counter };

	test("for a summary", async () => {
		const { pi, compact, skips } = await warm({ agentFiles });
		const first = await compact();
		await pi.prompt("word ".repeat(20_000));
		expect((await compact()).reason).not.toBe(first.reason);
		expect(skips()).toEqual([expect.stringMatching(/cached conversation.*differs from the last one/)]);
	});

	test("for an update of the project state", async () => {
		const { pi, skips } = await warm({ agentFiles, smartCompaction: { preset: "project-state" } });
		await pi.waitForNotification(/was skipped/);
		await pi.prompt("More.");
		await pi.compact();
		expect(skips().filter((text) => /state/.test(text))).toEqual([expect.stringContaining("differs")]);
	});

	test("for a body without a list of messages", async () => {
		const wrap = `export default (pi) => pi.on("before_provider_request", ({ payload }) => ({ wrapped: JSON.stringify(payload) }));`;
		const unwrap = `export default (pi) => pi.on("before_provider_request", ({ payload }) => JSON.parse(payload.wrapped));`;
		const { compact, skips } = await warm({ before: [wrap], after: [unwrap] });
		expect(await compact()).toMatchObject({ used: false });
		expect(skips()).toEqual([expect.stringContaining("no request body with a list of messages")]);
	});
});
