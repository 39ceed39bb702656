import { describe, expect, test } from "vitest";
import { createBed, emit, summaryText } from "../../bed/index.ts";

const TURNS = 30;

/** One long run with Pi's default compaction settings, and summaries as long as they are asked to be. */
async function work(contextWindow, charsPerTurn, options = {}) {
	const bed = await createBed({ model: { contextWindow, maxTokens: 4096 }, ...options });
	bed.provider.summary.always(({ lastText }) => summaryText({ words: Number(/about (\d+) words/.exec(lastText)[1]) }));
	bed.provider.agent.queue(...Array(TURNS).fill(emit(charsPerTurn)));
	const pi = await bed.sdk({ ui: true });
	expect(await pi.prompt("Work")).toBe("Done.");
	expect(bed.emitted()).toHaveLength(TURNS);
	expect(bed.provider.requests.filter(({ refusal }) => refusal)).toEqual([]);
	const warnings = pi.notifications.filter(({ level }) => level === "warning");
	return { bed, pi, warnings, summaries: bed.provider.requestsOf("summary") };
}

describe("with Pi's default sizes", () => {
	test.each([8192, 16_384, 32_768])("a window of %i has several turns between compactions", async (window) => {
		const { pi, summaries, warnings } = await work(window, Math.floor(window / 5));
		expect(summaries.length).toBeGreaterThan(1);
		expect(summaries.length).toBeLessThanOrEqual(TURNS / 5);
		expect(warnings).toEqual([]);
		expect(await pi.command("/smart-compaction")).toContain("(small-window threshold)");
	});

	test.each([
		[32_768, 8192],
		[64_000, 20_000],
	])("/compact on a window of %i keeps about %i tokens", async (contextWindow, kept) => {
		const bed = await createBed({ model: { contextWindow } });
		const session = bed.session();
		for (let n = 0; n < 28; n++) session.user(`Step ${n}`).assistant("word ".repeat(800));
		const pi = await bed.sdk({ session });
		await pi.compact();
		const [{ summary, details }] = await pi.compactions();
		expect(Math.abs(details.pipeline.tokensAfter - summary.length / 4 - kept)).toBeLessThan(1200);
	});

	test("one large result does not stop compaction until a small window has overflowed", async () => {
		const bed = await createBed({ model: { contextWindow: 24_000 } });
		const pi = await bed.sdk({ ui: true });
		bed.provider.agent.queue(emit(64_000), ...Array(12).fill(emit(4000)));
		expect(await pi.prompt("Work")).toBe("Done.");
		expect(pi.eventsOf("compaction_end").filter(({ reason }) => reason === "overflow")).toEqual([]);
		expect(bed.provider.lastRequest("agent").tokens).toBeLessThan(17_000);
	});
});

test("Pi's threshold buys no summary before every turn when a long system prompt keeps the context over it", async () => {
	const { summaries, warnings } = await work(64_000, 6000, { agentFiles: { "AGENTS.md": "rule ".repeat(22_000) } });
	expect(summaries.length).toBeGreaterThan(1);
	expect(summaries.length).toBeLessThanOrEqual(TURNS / 5);
	expect(warnings).toMatchObject([{ message: expect.stringContaining("over Pi's threshold") }]);
});
