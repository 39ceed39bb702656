import { describe, expect, test } from "vitest";
import { APIS, createBed, emit, generateSession, image, NO_RESIZING } from "../../bed/index.ts";

describe.each(["default", "instant"])("%s", (preset) => {
	// earendil-works/pi#4274
	describe("a bound crossed at the fifth of ten tool calls", () => {
		async function tenCalls() {
			const smartCompaction = { preset, thresholdMode: "hard", hardLimitTokens: 48_000 };
			const bed = await createBed({ smartCompaction, settings: { compaction: { keepRecentTokens: 5000 } } });
			bed.provider.agent.queue(...Array(5).fill(emit(40_000)), ...Array(5).fill(emit(400)), "All ten ran.");
			return bed;
		}

		test.each([false, true])("in print mode (json: %s)", async (json) => {
			const bed = await tenCalls();
			const run = await bed.print(["Work"], { json });
			expect(run).toMatchObject({ exitCode: 0, stderr: "", stdout: expect.stringContaining("All ten ran.") });
			expect(run.compactions).toHaveLength(1);
			expect(new Set(bed.emitted()).size).toBe(10);
			expect(bed.provider.requestsOf("agent")).toHaveLength(11);
		});

		test.each(["rpc", "sdk"])("in %s mode", async (mode) => {
			const bed = await tenCalls();
			const pi = await bed[mode]();
			expect(await pi.prompt("Work")).toBe("All ten ran.");
			expect(await pi.compactions()).toHaveLength(1);
			expect(bed.emitted()).toHaveLength(10);
		});
	});

	// anomalyco/opencode#27924
	test("a system prompt over the bound gives one warning and no loop", async () => {
		const bed = await createBed({
			smartCompaction: { preset, thresholdMode: "hard", hardLimitTokens: 20_000 },
			settings: { compaction: { keepRecentTokens: 500 } },
			files: { "AGENTS.md": "A rule. ".repeat(15_000) },
		});
		const pi = await bed.sdk({ ui: true });
		bed.provider.agent.queue(...Array(30).fill(emit(4000)));
		expect(await pi.prompt("Work")).toBe("Done.");
		expect(bed.provider.requestsOf("summary").length).toBeLessThanOrEqual(3);
		expect(pi.notifications.filter(({ level }) => level !== "info").map(({ message }) => message)).toEqual([
			expect.stringContaining("over the limit"),
		]);
	});

	// earendil-works/pi#5369
	describe("ten 1 MB screenshots behind a 4.5 MB gateway", () => {
		const options = { smartCompaction: { preset }, provider: { maxBodyBytes: 4_500_000 } };

		test.each(APIS)("taken one by one on %s", async (api) => {
			// Sheer size and Pi's decoding are slow, and the same in every dialect: the others run at a fifth of the size.
			const [scale, settings] = api === APIS[0] ? [1, {}] : [0.2, NO_RESIZING];
			const bed = await createBed({ ...options, api, settings, provider: { maxBodyBytes: 4_500_000 * scale } });
			bed.provider.agent.queue(...Array(10).fill(emit(50, { imageBytes: 1_000_000 * scale })), "Seen them all.");
			const run = await bed.print(["Take screenshots"]);
			expect(run).toMatchObject({ exitCode: 0, stdout: "Seen them all.\n" });
			expect(bed.emitted()).toHaveLength(10);
			expect(bed.provider.requestsOf(({ status }) => status === 413)).toHaveLength(1);
		});

		test("already in a long session, which remembers the limit after a restart", async () => {
			const bed = await createBed({ ...options, settings: NO_RESIZING });
			const screenshots = Array.from({ length: 10 }, (_, n) => image(1_000_000, `${n}`));
			const pi = await bed.sdk({
				session: bed.generate({ tokens: 40_000 }).user("Look", screenshots).assistant("Hm."),
			});
			expect(await pi.prompt("Well?")).toBe("Done.");

			const restarted = await pi.restart();
			bed.provider.agent.queue(...Array(5).fill(emit(50, { imageBytes: 1_000_000 })));
			expect(await restarted.prompt("More")).toBe("Done.");
			expect(bed.provider.requestsOf(({ status }) => status === 413)).toHaveLength(1);
		});
	});

	// k0valik/pi-blackhole#92
	test("one long headless run in memory compacts and finishes", async () => {
		const bed = await createBed({ smartCompaction: { preset }, model: { contextWindow: 80_000 } });
		const pi = await bed.sdk({ inMemory: true });
		bed.provider.agent.queue(...Array(60).fill(emit(12_000)), "Finished.");
		expect(await pi.prompt("Work")).toBe("Finished.");
		expect((await pi.compactions()).length).toBeGreaterThanOrEqual(3);
		expect(bed.provider.requestsOf(({ status }) => status >= 400)).toEqual([]);
	});

	// earendil-works/pi#9945
	test("the checkpoint levels off over 5,000 files, 5,000 pasted URLs and 30 compactions", async () => {
		const bed = await createBed({ smartCompaction: { preset }, settings: { compaction: { keepRecentTokens: 1 } } });
		const log = Array.from({ length: 5000 }, (_, n) => `GET https://log.example/item/${n}`).join("\n");
		const pi = await bed.sdk({
			session: generateSession({ tokens: 1000 }, bed.session().user(`Why?\n${log}`).assistant("Hm.")),
		});
		const manager = pi.session.sessionManager;
		const { api, provider, id: model } = bed.model;
		for (let round = 0; round < 30; round++) {
			const files = bed.session().user(`Batch ${round}`);
			for (let n = 0; n < 167; n++)
				files.tool(n % 2 ? "read" : "write", { path: `src/batch-${round}/file-${n}.ts` }, "ok");
			for (const line of files.assistant("Done.", { api, provider, model }).toJsonl().trim().split("\n")) {
				const { message } = JSON.parse(line);
				if (message) manager.appendMessage(message);
			}
			await pi.compact();
		}
		const summaries = (await pi.compactions()).map(({ summary }) => summary);
		expect(summaries.at(-1).length).toBeLessThan(summaries[4].length * 1.1);
		expect(summaries.at(-1)).toMatch(/\(2\d{3} more left out\)/);
		expect(summaries.at(-1)).toMatch(/\(4\d{3} more left out for lack of room\)/);
	});
});
