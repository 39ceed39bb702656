import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { createBed, emit, httpError } from "../../bed/index.ts";
import { journal, sessionWith } from "../../plugins/triggers/journals.ts";

const CALIBRATION = "/smart-compaction calibration";
const STORE = "smart-compaction-calibration.jsonl";
const rising = (id = "past") =>
	journal(sessionWith([30, 30, 40, 40].map((edits, band) => [edits, [3, 3, 8, 12][band]])), { id });

function setUp({ agentFiles = {}, ...options } = {}) {
	return createBed({
		smartCompaction: { preset: "project-state" },
		model: { contextWindow: 400_000 },
		agentFiles: { "sessions/--elsewhere--/past.jsonl": rising(), ...agentFiles },
		...options,
	});
}

/** A session of 90,000 tokens whose next tool result takes it past 100,000. */
async function crossThreshold(bed) {
	const pi = await bed.sdk({ session: bed.generate({ tokens: 90_000 }), ui: true });
	const report = await pi.command(CALIBRATION);
	bed.provider.agent.queue(emit(60_000), emit(100), "Finished.");
	const answer = await pi.prompt("Go on.");
	return { pi, report, answer, compactions: await pi.compactions() };
}

describe("when to compact", () => {
	const inDefault = {
		smartCompaction: { preset: "default" },
		agentFiles: {
			".pi-compactionrc.yaml": "plugins:\n  calibrated-threshold: { use: builtin:calibrated-threshold }\n",
		},
	};

	test.each([
		["project-state", {}],
		["default", inDefault],
	])("in %s, at the turn boundary past the threshold, and the run goes on", async (_name, options) => {
		const bed = await setUp(options);
		const { pi, answer, compactions } = await crossThreshold(bed);
		expect(answer).toBe("Finished.");
		expect(compactions).toHaveLength(1);
		const [before, after] = bed.provider.requestsOf("agent");
		expect(before.tokens).toBeGreaterThan(85_000);
		expect(after.tokens).toBeGreaterThan(20_000);
		expect(after.tokens).toBeLessThan(35_000);
		expect(after.text).not.toContain("Continue.");
		expect(bed.provider.requestsOf("agent")).toHaveLength(3);
		expect(pi.extensionErrors).toEqual([]);
	});

	test.each([
		["for another model", { model: { id: "steady", contextWindow: 400_000 } }],
		["while Pi's compaction is off", { settings: { compaction: { enabled: false } } }],
	])("not %s", async (_name, options) => {
		expect((await crossThreshold(await setUp(options))).compactions).toEqual([]);
	});

	test("never later than Pi", async () => {
		const bed = await setUp({ model: { contextWindow: 110_000 } });
		const pi = await bed.sdk({ session: bed.generate({ tokens: 85_000 }), ui: true });
		expect(await pi.command(CALIBRATION)).toContain("Pi's own comes first, at 93.6k tokens");
		bed.provider.agent.queue(emit(40_000), "Finished.");
		await pi.prompt("Go on.");
		const [compaction] = await pi.compactions();
		expect(compaction.tokensBefore).toBeLessThan(100_000);
	});

	test("never twice for one large tail", async () => {
		const bed = await setUp();
		const pi = await bed.sdk({ session: bed.generate({ tokens: 30_000 }), ui: true });
		await pi.command(CALIBRATION);
		bed.provider.agent.queue(emit(440_000), emit(100), emit(100), "Finished.");
		await pi.prompt("Go on.");
		expect(await pi.compactions()).toHaveLength(1);
		const sizes = bed.provider.requestsOf("agent").map(({ tokens }) => tokens);
		expect(sizes[1]).toBeGreaterThan(135_000);
		expect(sizes[2]).toBeLessThan(30_000);
	});

	test("a failure is not retried at every turn", async () => {
		const bed = await setUp(inDefault);
		bed.provider.summary.always(httpError(401, "Bad key"));
		const { pi, answer, compactions } = await crossThreshold(bed);
		expect([answer, compactions]).toEqual(["Finished.", []]);
		expect(pi.notifications.filter(({ level }) => level === "error")).toHaveLength(1);
	});

	test("from the stored counts in print mode, at the end of the run too", async () => {
		const bed = await setUp();
		await bed.print(CALIBRATION);
		bed.provider.agent.queue("Finished.");
		const { stdout, exitCode, compactions } = await bed.print("Go on.", { session: bed.generate({ tokens: 110_000 }) });
		expect([stdout.trim(), exitCode, compactions.length]).toEqual(["Finished.", 0, 1]);
		expect(bed.provider.requestsOf("agent")).toHaveLength(1);
	});
});

describe("the scan", () => {
	test("starts by itself with the first run, not with Pi", async () => {
		const bed = await setUp();
		const pi = await bed.sdk({ ui: true });
		expect(await pi.command("/smart-compaction")).toContain("Calibrated threshold: none");
		expect(existsSync(bed.agentPath(STORE))).toBe(false);
		await pi.prompt("Hello.");
		await expect.poll(() => pi.command("/smart-compaction"), { timeout: 60_000 }).toContain("threshold: 100k tokens");
	});

	test("the command shows the bands and the reason, the same in two Pis at once", async () => {
		const bed = await setUp();
		const both = await Promise.all([bed.rpc(), bed.rpc()]);
		const reports = await Promise.all(both.map((pi) => pi.command(CALIBRATION)));
		reports.push(await (await bed.sdk({ ui: true })).command(CALIBRATION));
		for (const report of reports) {
			expect(report).toMatch(/100k–150k +20\.0% {2}8 of 40/);
			expect(report).toContain("Threshold: 100k tokens, because failed edits rise from 10.0% below 100k to 20.0%");
		}
	});

	test.each(["flag", "variable", "setting"])("reads the session folder that Pi's %s names", async (way) => {
		const bed = await setUp(way === "setting" ? { settings: { sessionDir: "kept" } } : {});
		const folder = join(bed.cwd, "kept");
		bed.write(join(folder, "more.jsonl"), rising("more"));
		const pi = await bed.rpc({
			args: way === "flag" ? ["--session-dir", folder] : [],
			env: way === "variable" ? { PI_CODING_AGENT_SESSION_DIR: folder } : {},
		});
		expect(await pi.command(CALIBRATION)).toContain("16 of 80");
	});
});
