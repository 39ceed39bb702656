import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { scriptOf, tokensOf } from "../../src/eval/script.ts";
import { generateSession, SessionBuilder } from "../bed/standalone.ts";
import { Workspace } from "../bed/workspace.ts";
import { PI_ALONE } from "./contenders.ts";
import { blockedMs } from "./replay/blocked-time.ts";
import { dollars } from "./replay/catalogue.ts";
import { FACT_COUNT, plantFacts } from "./replay/facts.ts";
import { replay } from "./replay/replay.ts";
import { clip, lengthen, timedScriptOf } from "./replay/script.ts";

const SMALL = {
	contextWindow: 32_000,
	summaryMs: 0,
	settings: { compaction: { reserveTokens: 8000, keepRecentTokens: 2000 } },
};

test("a replay plays every turn, and tells Pi's compaction from a preset's", async () => {
	const script = plantFacts(scriptOf(generateSession({ tokens: 40_000 }).entries));
	const pi = await replay(script, { ...SMALL, contender: PI_ALONE });
	const instant = await replay(script, { ...SMALL, contender: "instant" });

	for (const figures of [pi, instant]) {
		expect(figures.turns).toHaveLength(script.flatMap(({ turns }) => turns).length);
		expect(figures.compactions).toBeGreaterThan(0);
		expect(figures.discarded).toBe(0);
	}
	expect([pi.factsKept, instant.factsKept]).toEqual([0, FACT_COUNT]);
	expect(Math.abs(instant.piAloneEstimate / pi.paid - 1)).toBeLessThan(0.15);
	expect(instant.uncachedTokens).toBeLessThan(pi.uncachedTokens);
});

/** 150,000 tokens, a pause, and one more prompt. */
function pausedFor(minutes: number) {
	const session = new SessionBuilder();
	for (let step = 0; step < 4; step++)
		session.user("Read.").tool("read", {}, "word ".repeat(30_000)).assistant("Read.");
	const resumed = session.entries.length;
	session.user("Back.").assistant("Good.");
	for (const [index, { message }] of session.entries.entries()) {
		message.timestamp = index < resumed ? 0 : minutes * 60_000;
	}
	return timedScriptOf(session.entries);
}

test.each([
	{ minutes: 4, settings: {}, warmings: 0, isCached: true },
	{ minutes: 10, settings: {}, warmings: 2, isCached: true },
	{ minutes: 10, settings: { cacheWarming: "off" }, warmings: 0, isCached: false },
	{ minutes: 60, settings: {}, warmings: 6, isCached: false },
])("the cache and Pi's warming see a recorded pause: %j", async ({ minutes, settings, warmings, isCached }) => {
	const figures = await replay(pausedFor(minutes), { contender: PI_ALONE, settings });
	expect([figures.warmings, figures.turns.at(-1).cached > 100_000]).toEqual([warmings, isCached]);
});

test("the extension sees a recorded pause", async () => {
	const settings = { cacheWarming: "off", compaction: { reserveTokens: 20_000 } };
	const script = pausedFor(10);
	script.at(-1).content[0].text = "word ".repeat(24_000);
	const figures = await replay(script, { contender: "default", contextWindow: 190_000, summaryMs: 0, settings });
	// Had it taken the cache for warm, it would have sent the whole context at the full price.
	expect(figures.uncachedTokens).toBeLessThan(100_000);
});

test("a request is priced by its tier", () => {
	const prices = { input: 2, cacheRead: 0, cacheWrite: 0, output: 0 };
	const model = { cost: { ...prices, tiers: [{ ...prices, input: 4, inputTokensAbove: 500_000 }] } };
	expect([dollars(model, { input: 500_000 }), dollars(model, { input: 1_000_000 })]).toEqual([1, 4]);
});

test("clipping shortens arguments and results, and keeps paths", () => {
	const args = { path: "a.ts", content: "x".repeat(40_000) };
	const { entries } = new SessionBuilder().user("Write.").tool("write", args, "y".repeat(40_000));
	const [exchange] = clip(scriptOf(entries), 1000);
	expect(tokensOf(exchange)).toBeCloseTo(1000, -2);
	expect(exchange.turns[0].calls[0].args.path).toBe("a.ts");
});

test("nothing recorded is executed", async () => {
	const scratch = new Workspace();
	onTestFinished(() => scratch.remove());
	const marker = join(scratch.cwd, "executed");
	const { entries } = new SessionBuilder()
		.bash(`touch ${marker}`, "")
		.user(`!touch ${marker}`)
		.tool("bash", { command: `touch ${marker}` }, "x".repeat(8000))
		.tool("write", { path: marker, content: "" }, "Written.")
		.tool("recall", { query: "anything" }, "x".repeat(8000))
		// As a command, this would get no turn, and the replay would fail.
		.user("/smart-compaction disable")
		.assistant("Done.");

	const { turns } = await replay(scriptOf(entries), { ...SMALL, contender: "instant" });

	expect(existsSync(marker)).toBe(false);
	expect(turns).toHaveLength(5);
	expect(turns[4].tokens - turns[0].tokens).toBeGreaterThan(4000);
});

test("a lengthened recording repeats no tool result", () => {
	const script = scriptOf(new SessionBuilder().user("Look.").tool("read", {}, "some output ".repeat(100)).entries);
	const results = lengthen(script, 10_000).map(({ turns }) => turns[0].calls[0].result[0].text);
	expect(results.length).toBeGreaterThan(25);
	expect(new Set(results).size).toBe(results.length);
});

test("blocked time leaves out ordinary gaps and the user's pauses", () => {
	const turns = [0, 10, 20, 1030, 1040].map((at) => ({ startedAt: at, endedAt: at, tokens: 100 }));
	const events = { compacting: [{ from: 25, to: 700 }], pauses: [{ from: 800, to: 1000 }], endedAt: 1050 };
	expect(blockedMs(turns, events)).toBe(800);
});
