import { describe, expect, test } from "vitest";
import { createBed, emit, hold, summaryText } from "../../bed/index.ts";

const PASTE = `PASTE ${"word ".repeat(20_000)}`;
const warnings = (pi) => pi.notifications.filter(({ level }) => level === "warning");

async function start(hardLimitTokens, { tokens = 30_000, ...options } = {}) {
	const bed = await createBed({ smartCompaction: { thresholdMode: "hard", hardLimitTokens }, ...options });
	const pi = await bed.sdk({ session: bed.generate({ tokens }), ui: true });
	const summaries = () => bed.provider.requestsOf("summary");
	return { bed, pi, agent: bed.provider.agent, summaries, turns: () => bed.provider.requestsOf("agent") };
}

describe("when compacting cannot help", () => {
	test("the wait is 20,000 tokens", async () => {
		const { pi, agent, summaries } = await start(15_000);
		agent.queue(emit(78_000));
		await pi.prompt("Work");
		expect(summaries()).toHaveLength(1);
		agent.queue(emit(4000));
		await pi.prompt("More");
		expect(summaries()).toHaveLength(2);
	});

	test("Pi's own threshold waits too", async () => {
		const { pi, agent, summaries } = await start(15_000, { settings: { compaction: { reserveTokens: 168_000 } } });
		agent.queue(...Array(8).fill(emit(8000)));
		await pi.prompt("Work");
		expect(pi.eventsOf("compaction_start").length).toBeGreaterThan(1);
		expect(summaries()).toHaveLength(1);
	});

	test("a compaction by /compact counts as the try", async () => {
		const { pi, summaries } = await start(15_000);
		await pi.compact();
		await pi.prompt("Work");
		expect(summaries()).toHaveLength(1);
		expect(warnings(pi)).toMatchObject([{ message: expect.stringContaining("even after compacting") }]);
	});
});

describe("a compaction that helped is not blamed", () => {
	test("for a long prompt after it", async () => {
		const { pi, turns } = await start(40_000, { tokens: 35_000 });
		await pi.compact();
		await pi.prompt(PASTE);
		expect(turns()[0].tokens).toBeLessThan(30_000);
		expect(warnings(pi)).toEqual([]);
	});

	test("for a long message that arrived during it", async () => {
		const { bed, pi, agent, turns } = await start(45_000);
		const held = hold(summaryText());
		bed.provider.summary.queue(held);
		agent.queue(emit(88_000));
		const working = pi.prompt("Work");
		await held.request;
		await pi.steer(PASTE);
		held.release();
		await working;
		expect(turns().at(-1).lastText).toContain(PASTE);
		expect(turns().at(-1).tokens).toBeLessThan(30_000);
		expect(warnings(pi)).toEqual([]);
	});

	test("for the smaller window of the next model", async () => {
		const { pi, turns } = await start(0, {
			smartCompaction: undefined,
			tokens: 100_000,
			models: [{ contextWindow: 64_000 }],
			settings: { compaction: { keepRecentTokens: 70_000 } },
		});
		await pi.compact();
		await pi.setModel("other", "helper");
		await pi.prompt("Work");
		expect(turns().map(({ status }) => status)).toEqual([200]);
		expect(warnings(pi)).toEqual([]);
	});

	test("for the usage that its kept replies reported", async () => {
		const { pi, agent, summaries } = await start(50_000);
		agent.queue({ ...emit(100), usage: { input: 50_000, cacheRead: 0, cacheWrite: 0 } }, emit(100));
		await pi.prompt("Work");
		expect(summaries()).toHaveLength(1);
		expect(warnings(pi).filter(({ message }) => message.includes("over the limit"))).toEqual([]);
	});
});

test("after /reload, the bound compacts once and the run goes on", async () => {
	const { pi, agent, summaries, turns } = await start(50_000);
	await pi.prompt("Start");
	await pi.session.reload();
	agent.queue(emit(88_000));
	await pi.prompt("Work");
	expect(summaries()).toHaveLength(1);
	expect(turns()).toHaveLength(3);
});
