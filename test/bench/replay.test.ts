import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { scriptOf } from "../../src/eval/script.ts";
import { generateSession, SessionBuilder } from "../bed/standalone.ts";
import { Workspace } from "../bed/workspace.ts";
import { PI_ALONE } from "./contenders.ts";
import { blockedMs } from "./replay/blocked-time.ts";
import { FACT_COUNT, plantFacts } from "./replay/facts.ts";
import { replay } from "./replay/replay.ts";
import { lengthen } from "./replay/script.ts";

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
	expect(instant.uncachedTokens).toBeLessThan(pi.uncachedTokens);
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
