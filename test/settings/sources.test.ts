import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { createBed, emit, hold } from "../bed/index.ts";
import { cli } from "../cli/run-cli.ts";

const PROJECT = ".pi/smart-compaction.json";

async function trusting(user: object, project: object | string, options = {}) {
	const text = typeof project === "string" ? project : JSON.stringify(project);
	const bed = await createBed({ smartCompaction: user, files: { [PROJECT]: text }, ...options });
	const pi = await bed.sdk({ ui: true, session: bed.generate({ tokens: 40_000 }) });
	await pi.command("/smart-compaction trust");
	return { bed, pi };
}

test("later wins, key by key, and pipeline and config name each origin", async () => {
	const { bed, pi } = await trusting(
		{
			summaryWords: 100,
			thresholdPercent: 10,
			hardLimitTokens: 1001,
			instructions: "user",
			models: { "loop/main": { thresholdPercent: 90, hardLimitTokens: 1002, instructions: "user's model" } },
		},
		`\ufeff{"hardLimitTokens": 300000, "instructions": "team",\r\n"models": {"loop/main": {"instructions": "Name tickets."}, "other/helper": {"summaryWords": 999}}}\r\n`,
	);
	const [user, project] = [bed.agentPath("smart-compaction.json"), join(bed.cwd, PROJECT)];
	const config = await cli(bed, "config", "--session-model", "loop/main");
	for (const shown of [await pi.command("/smart-compaction pipeline"), config.stdout]) {
		expect(shown).toContain(`summaryWords = 100 (${user})`);
		expect(shown).toContain(`thresholdPercent = 90 (${user}, models.loop/main)`);
		expect(shown).toContain(`hardLimitTokens = 300000 (${project})`);
		expect(shown).toContain(`instructions = "Name tickets." (${project}, models.loop/main)`);
		expect(shown).toContain(`thresholdMode = "hybrid" (default)`);
	}
	await pi.compact();
	expect(bed.provider.lastRequest("summary").text).toContain("Name tickets.");
});

test("a change of model changes the preset at once, and back", async () => {
	const bed = await createBed({ smartCompaction: { models: { "other/helper": { preset: "instant" } } } });
	const pi = await bed.sdk({ session: bed.generate({ tokens: 40_000 }) });
	const hasRecall = () => pi.session.getActiveToolNames().includes("recall");
	await pi.setModel("other", "helper");
	expect((await pi.compact()).details.pipeline.preset).toBe("instant");
	expect(hasRecall()).toBe(true);
	await pi.setModel("loop", "main");
	expect(hasRecall()).toBe(false);
});

test("a change of model during /compact finishes it in that model's preset, named in any letter case", async () => {
	const bed = await createBed({ smartCompaction: { models: { "Other/Helper": { preset: "extractive" } } } });
	const pi = await bed.sdk({ session: bed.generate({ tokens: 40_000 }), ui: true });
	const held = hold("Too late.");
	bed.provider.summary.queue(held);
	const compacting = pi.compact();
	await held.request;
	await pi.setModel("other", "helper");
	held.release();
	expect((await compacting).details.pipeline.preset).toBe("extractive");
	expect(pi.notifications.filter(({ level }) => level !== "info")).toEqual([]);
});

test("a model that is chosen during a run brings its threshold with it", async () => {
	const bed = await createBed({ smartCompaction: { models: { "other/helper": { hardLimitTokens: 35_000 } } } });
	const pi = await bed.sdk({ session: bed.generate({ tokens: 50_000 }) });
	bed.provider.agent.queue(async () => {
		await pi.setModel("other", "helper");
		return emit(100);
	});
	expect(await pi.prompt("Go on.")).toBe("Done.");
	expect(await pi.compactions()).toHaveLength(1);
	expect(bed.provider.lastRequest("agent").tokens).toBeLessThan(35_000);
});

test("an untrusted project's settings are not even parsed, and the notice comes once", async () => {
	const bed = await createBed({ files: { [PROJECT]: "{ broken" } });
	const { stderr, exitCode } = await bed.print(["Hello", "Again"]);
	expect(exitCode).toBe(0);
	expect(stderr.trim().split("\n")).toEqual([expect.stringMatching(/smart-compaction\.json is ignored.* trust/)]);
});

test("a project chooses the summarizer only while it is trusted", async () => {
	const { bed, pi } = await trusting({}, { model: "other/helper" });
	expect(await pi.command("/smart-compaction")).toContain("Compaction model: other/helper");
	await pi.command("/smart-compaction untrust");
	expect(await pi.command("/smart-compaction")).toContain("smart-compaction.json is ignored");
	await pi.compact();
	expect(bed.provider.requestsOf("summary").map(({ model }) => model)).toEqual(["main"]);
});

test("the repository's settings and a subfolder's config do not hide each other", async () => {
	const files = { [PROJECT]: '{"summaryWords": 77}', "app/.pi-compactionrc.json": '{"extends": "extractive"}' };
	const bed = await createBed({ files, git: true });
	mkdirSync(join(bed.cwd, "app/src"));
	expect((await cli(bed, "config", "app/src")).stdout.match(/is ignored/g)).toHaveLength(2);
	await cli(bed, "trust", "app/src");
	expect((await cli(bed, "config", "app/src")).stdout).toMatch(/^Preset extractive.*summaryWords = 77/s);
});

test("an overridden command is saved, says so, and confirms nothing", async () => {
	const user = { models: { "loop/main": { hardLimitTokens: 90_000, model: "inherit" } } };
	const { bed, pi } = await trusting(user, { enabled: true, preset: "instant", instructions: "Team." });
	for (const [line, said] of [
		["/smart-compaction hard-limit 200k", /hardLimitTokens stays 90000, set in .*models\.loop\/main/],
		["/smart-compaction disable", /enabled stays true, set in .*\.pi.smart-compaction\.json/],
		["/smart-compaction preset native", /preset stays "instant"/],
		["/smart-compaction instructions off", /instructions stays "Team."/],
		["/compaction-model other/helper", /model stays "inherit"/],
	]) {
		const answer = await pi.command(line);
		expect(answer).toMatch(/^Saved in your settings, but overridden here: [^\n]*$/);
		expect(answer).toMatch(said);
	}
	expect(await pi.command("/smart-compaction preset instant")).toBe("Preset: instant.");
	expect(JSON.parse(bed.read(bed.agentPath("smart-compaction.json")))).toMatchObject({ ...user, enabled: false });
});

test.each([
	[{ models: { main: {} } }, /models\.main is not a known key.*provider\/id/],
	[{ models: { "loop/main": { hardLimit: 5 } } }, /models\.loop\/main\.hardLimit .*"hardLimitTokens"/],
	[{ models: { "loop/main": { preset: "instnt" } } }, /models\.loop\/main: There is no preset/],
	[{ models: null }, /models must be object/],
	["{ broken", /not valid JSON/],
])("a trusted project's mistake is named, and disable stays a way out: %j", async (project, cause) => {
	const { pi } = await trusting({}, project);
	expect(await pi.command("/smart-compaction")).toMatch(cause);
	await expect(pi.compact()).rejects.toThrow();
	await pi.command("/smart-compaction disable");
	expect((await pi.compact()).summary).toContain("Summarized by Pi");
});

describe("a price step", () => {
	const prices = { input: 1, output: 5, cacheRead: 0.1, cacheWrite: 1.25 };
	const stepped = (...steps: number[]) => ({
		cost: { ...prices, tiers: steps.map((inputTokensAbove) => ({ ...prices, input: 2, inputTokensAbove })) },
	});

	test.each([
		[[100_000], {}, "from 75k tokens, below the price step at 100k"],
		[[32_000, 128_000], {}, "from 96k tokens, below the price step at 128k"],
		[[32_000], {}, "from 120k tokens\n"],
		[[272_000], {}, "from 120k tokens\n"],
		[[100_000], { prepareAtTokens: 130_000 }, "from 130k tokens\n"],
	])("at %j with %j: %s", async (steps, settings, line) => {
		const bed = await createBed({ model: stepped(...steps), smartCompaction: { preset: "instant", ...settings } });
		const pi = await bed.sdk({ ui: true });
		expect(await pi.command("/smart-compaction")).toContain(`Prepare ahead: ${line}`);
	});

	test("is never crossed in a long run", async () => {
		const bed = await createBed({ model: stepped(100_000), smartCompaction: { preset: "instant" } });
		const pi = await bed.sdk({ session: bed.generate({ tokens: 60_000 }) });
		bed.provider.agent.queue(...Array.from({ length: 30 }, () => ({ ...emit(12_000), delayMs: 100 })));
		await pi.prompt("Go on.");
		expect((await pi.compactions()).length).toBeGreaterThan(1);
		expect(Math.max(...bed.provider.requests.map(({ tokens }) => tokens))).toBeLessThan(100_000);
	});
});
