import { expect, test, vi } from "vitest";
import { createBed, emit, httpError } from "../../bed/index.ts";

const OPENAI = { api: "openai-responses", model: { provider: "openai" } } as const;

async function start(preset: string, names: string[], options = {}) {
	const plugins = Object.fromEntries(names.map((name) => [name, { use: `builtin:${name}` }]));
	const bed = await createBed({
		smartCompaction: { preset, prepareAtTokens: 50_000 },
		agentFiles: { ".pi-compactionrc.json": { plugins } },
		...options,
	});
	return { bed, pi: await bed.sdk({ session: bed.generate({ tokens: 45_000 }), ui: true }) };
}

const statusShows = (pi, text: string) =>
	vi.waitFor(async () => expect(await pi.command("/smart-compaction")).toContain(text), { timeout: 30_000 });

test.each(["default", "extractive", "project-state"])("prepare-ahead works in %s", async (preset) => {
	const { pi } = await start(preset, ["prepare-ahead"]);
	await pi.prompt("A short question");
	await statusShows(pi, "a draft is ready");
	await pi.prompt("Next");
	expect(await pi.compactions()).toMatchObject([{ details: { pipeline: { reason: "background" } } }]);
});

test("a prepared checkpoint gets a Responses artifact", async () => {
	const { bed, pi } = await start("instant", ["responses-compaction"], OPENAI);
	await pi.prompt("A short question");
	await statusShows(pi, "a draft is ready");
	await pi.prompt("Next");
	await statusShows(pi, "Responses artifact: available");
	await pi.prompt("And then?");
	expect(JSON.stringify(bed.provider.lastRequest("agent").body)).toContain("artifact-1");
});

test("in native without an override, prepare-ahead and never-stranded leave the summary to Pi", async () => {
	const { bed, pi } = await start("native", ["prepare-ahead", "never-stranded"]);
	bed.provider.agent.queue(emit(40_000), emit(100), httpError(400, "prompt is too long"));
	expect(await pi.prompt("Work")).toBe("Done.");
	expect(await pi.compactions()).toMatchObject([{ summary: expect.stringContaining("Summarized by Pi.") }]);
	expect(pi.notifications).toEqual([]);
});

test("in native, pi-summarizer lets pins and the user's words into Pi's summary", async () => {
	const { pi } = await start("native", ["pi-summarizer", "pins", "user-words"]);
	await pi.command("/smart-compaction pin Never push.");
	await pi.compact();
	expect((await pi.compactions())[0].summary).toMatch(/Summarized by Pi\..*Never push\..*messages, verbatim/s);
});
