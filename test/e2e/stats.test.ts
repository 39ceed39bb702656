import { appendFileSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { bill, createBed, emit } from "../bed/index.ts";
import { cli } from "../cli/run-cli.ts";

const dollars = (requests) => bill(requests) / 1e6;
const row = (text: string, label: string) =>
	text
		.split("\n")
		.find((line) => line.trim().startsWith(label))
		.trim()
		.split(/ {2,}/)
		.slice(1);

async function statsOf(bed, file: string, ...args: string[]) {
	return JSON.parse((await cli(bed, "stats", ...args, "--session", file, "--json")).stdout);
}

/** The same work under any set-up. */
async function worked(options, work = async (_pi) => {}) {
	const bed = await createBed({ model: { contextWindow: 100_000 }, ...options });
	const pi = await bed.sdk({ ui: true });
	for (let run = 0; run < 4; run++) {
		bed.provider.agent.queue(...Array.from({ length: 6 }, () => emit(20_000)));
		await pi.prompt(`Step ${run}.`);
		if (run === 1) await work(pi);
	}
	return { bed, pi };
}

test("the figures are the provider's, and a fork adds only its own", async () => {
	const bed = await createBed();
	const args = ["--session-dir", bed.agentPath("sessions/project")];
	const pi = await bed.rpc({ session: bed.generate({ tokens: 60_000 }), args });
	await pi.prompt("One.");
	await pi.compact();
	await pi.command("/smart-compaction redo");
	await pi.prompt("Two.");
	const last = (await pi.entries()).findLast(({ message }) => message?.role === "user");
	await pi.send({ type: "fork", entryId: last.id });
	await pi.prompt("Three.");
	const { sessionFile } = await pi.state();
	const before = readdirSync(bed.agentDir, { recursive: true });

	const shown = await pi.command("/smart-compaction stats");
	const { session, project } = await statsOf(bed, sessionFile);

	const summaries = bed.provider.requestsOf("summary");
	expect(project).toMatchObject({ sessions: 2, compactions: 1, skipped: 0 });
	expect(project.bill).toBeCloseTo(dollars(bed.provider.requests), 6);
	expect(session.bill).toBeCloseTo((await pi.stats()).cost, 6);
	expect(project.summaryCost).toBeCloseTo(dollars(summaries), 6);
	expect(project.summaryCachedTokens).toBe(summaries.reduce((sum, { usage }) => sum + usage.cacheRead, 0));
	expect(project.summaryCachedTokens).toBeGreaterThan(50_000);
	expect(shown).toBe((await cli(bed, "stats", "--session", sessionFile)).stdout.trimEnd());
	const env = { ...bed.env, PI_CODING_AGENT_SESSION_DIR: dirname(sessionFile) };
	expect((await cli({ cwd: bed.cwd, env }, "stats")).stdout.trimEnd()).toBe(shown);
	expect(Math.max(...shown.split("\n").map(({ length }) => length))).toBeLessThanOrEqual(78);
	expect(readdirSync(bed.agentDir, { recursive: true })).toEqual(before);
});

test.each([
	["a lower threshold", { smartCompaction: { hardLimitTokens: 50_000 } }, undefined],
	["a /compact", {}, (pi) => pi.compact()],
])("the estimate is near what Pi alone really pays, with %s", async (_name, options, work) => {
	const alone = await worked({ extension: false }, work);
	await alone.pi.close();
	const { bed, pi } = await worked(options, work);
	const { session } = await statsOf(bed, pi.sessionFile);
	expect(session.compactions).toBeGreaterThan(0);
	expect(Math.abs(session.piAloneEstimate / dollars(alone.bed.provider.requests) - 1)).toBeLessThan(0.15);
});

test("where Pi compacted, nothing is claimed", async () => {
	const { pi } = await worked({ smartCompaction: { enabled: false } });
	const shown = await pi.command("/smart-compaction stats");
	expect(row(shown, "Compactions")[0]).toBe("0, and 1 not ours");
	expect(row(shown, "Difference")).toEqual(["none", "none"]);
});

test("a loss is called one", async () => {
	const bed = await createBed({ smartCompaction: { hardLimitTokens: 50_000 } });
	const pi = await bed.sdk({ ui: true });
	bed.provider.agent.queue(emit(100_000), emit(90_000), emit(30_000));
	await pi.prompt("Go.");
	expect(await pi.compactions()).toHaveLength(1);
	expect(row(await pi.command("/smart-compaction stats"), "Difference")[0]).toMatch(/^lost \$[\d.]+ \(\d+%\)$/);
});

test("waits and drafts are added up, and older ones are unknown", async () => {
	const bed = await createBed();
	const compacted = (pipeline) => ({
		fromHook: true,
		details: { pipeline: { v: 1, reason: "background", ...pipeline } },
	});
	const shown = async (session, days = "") =>
		(await bed.sdk({ ui: true, session })).command(`/smart-compaction stats ${days}`);
	const session = bed.session().user("Go.").assistant("Done.").compaction("Old.", compacted({}));
	const old = await shown(session);
	expect([row(old, "Time waited")[0], row(old, "Unused drafts")[0]]).toEqual(["unknown", "unknown"]);

	session.compaction("New.", compacted({ waitedMs: 1500 })).compaction("Newer.", compacted({ waitedMs: 600 }));
	for (const fate of ["used", "outdated", "aborted", "failed"])
		session.custom("pi-compaction-draft-fate", { v: 1, fate, cost: 0.25 });
	const mixed = await shown(session);
	expect([row(mixed, "Time waited")[0], row(mixed, "Unused drafts")[0]]).toEqual([
		"2.1 s + unknown",
		"3, $0.75 + unknown",
	]);
	expect(row(await shown(session, "7"), "Compactions")).toEqual(["0", "0"]);
	expect(await shown(session, "soon")).toContain("not a number of days");
});

test("a draft that forks share counts once, and not at all if one of them used it", async () => {
	const bed = await createBed();
	const stored = (id) => ({ v: 1, id, draft: { text: "Draft." }, journal: { usage: { cost: { total: 0.25 } } } });
	const shared = () =>
		["a", "b", "c"].reduce(
			(session, id) => session.custom("pi-compaction-draft", stored(id)),
			bed.session().user("Go."),
		);
	const ended = (session, draft, fate) => session.custom("pi-compaction-draft-fate", { v: 1, fate, cost: 0.25, draft });
	bed.write("s/one.jsonl", ended(ended(shared(), "a", "outdated"), "b", "outdated").toJsonl(bed.cwd));
	bed.write("s/two.jsonl", ended(ended(shared().user("Other."), "a", "used"), "b", "outdated").toJsonl(bed.cwd));
	expect((await statsOf(bed, "s/one.jsonl")).project).toMatchObject({ unusedDrafts: 2, unusedDraftCost: 0.5 });
});

test("damage is skipped and counted, and another project's sessions are left out", async () => {
	const { bed, pi } = await worked({});
	const { project: whole } = await statsOf(bed, pi.sessionFile, "1");
	const text = readFileSync(pi.sessionFile, "utf8");
	const folder = dirname(pi.sessionFile);
	writeFileSync(join(folder, "elsewhere.jsonl"), text.replace(bed.cwd, "/elsewhere").replaceAll('"id":"', '"id":"x'));
	writeFileSync(join(folder, "copy.jsonl"), `\ufeff${text.replaceAll("\n", "\r\n")}`);
	appendFileSync(join(folder, "copy.jsonl"), 'null\n{"type":"message"}\n{"type":"compac');
	expect((await statsOf(bed, pi.sessionFile, "1")).project).toEqual({ ...whole, sessions: 2, skipped: 3 });
	expect(await cli(bed, "stats", "0")).toMatchObject({ code: 2, stderr: expect.stringContaining("number of days") });
});
