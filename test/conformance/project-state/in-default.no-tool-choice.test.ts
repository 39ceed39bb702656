import { expect, test } from "vitest";
import { emit, summaryText } from "../../bed/index.ts";
import { add, compact, edits, keep, kinds, offeredId, RULE, section, started, turn, withRule } from "./support.ts";

const inDefault = (name: string, before?: string) => ({
	base: "default",
	plugins: { [name]: { use: `builtin:${name}`, before } },
});
const withState = inDefault("project-state", "cached-conversation");

test("project-state passes the six-section check, and the ladder is its fallback", async () => {
	const { bed, pi } = await withRule(withState);

	const state = await compact(pi);
	bed.provider.state.always("Unreadable.");
	const fallback = await compact(pi);

	expect(state.details.selfCompact.summary).toBe("state");
	expect(fallback.summary).toContain("Resume anchor");
	for (const checkpoint of [state, fallback]) expect(section(checkpoint, "rules")).toContain(RULE);
});

test("project-state is brought up to date in the middle of a run", async () => {
	const smartCompaction = { thresholdMode: "hard", hardLimitTokens: 12_000 };
	const { bed, pi } = await withRule({ ...withState, smartCompaction });
	bed.provider.agent.queue(emit(30_000), emit(30_000));
	bed.provider.state.queue(edits(add("work", "Halfway.")));

	expect(await pi.prompt("Work.")).toBe("Done.");

	expect(pi.eventsOf("compaction_start")).toMatchObject([{ reason: "threshold" }]);
	expect(bed.provider.lastRequest("agent").text).toMatch(/Halfway\.[\s\S]*Never push/);
});

test.each([
	["cache-shared", "summary", "cache-shared"],
	["pi-summarizer", "pi-summary", "native"],
])("%s passes the six-section check", async (name, kind, summary) => {
	const { bed, pi } = await started(inDefault(name, "cached-conversation"));
	bed.provider.summary.always("## Objective\nPort it.");
	await pi.prompt(RULE);
	await pi.prompt("More. ".repeat(400));

	expect((await pi.compact()).details.selfCompact.summary).toBe(summary);
	expect(kinds(bed)).toEqual([kind]);
});

test.each([
	["the cached conversation", "inherit"],
	["another provider's transcript", "other/helper"],
])("kept-messages rides on %s, masked", async (_name, model) => {
	const secret = `ghp_${"a1B2c3D4e5F6".repeat(3)}`;
	const { bed, pi } = await started({ ...inDefault("kept-messages"), smartCompaction: { model } });
	bed.provider.summary.always((request) => `${summaryText()}\n${keep(offeredId(request, RULE))}`);
	for (const text of [RULE, `Log in with ${secret}.`, "More. ".repeat(400)]) await pi.prompt(text);

	const checkpoint = await pi.compact();

	expect(section(checkpoint, "user-messages")).toContain(RULE);
	expect(checkpoint.summary).not.toMatch(/keep-user-messages|Log in/);
	expect(checkpoint.details.cachedRequest.used).toBe(model === "inherit");
	expect(bed.provider.lastRequest("summary").lastText).not.toContain(secret);
});

test("no-tool-choice applies to the cached conversation", async () => {
	const model = { provider: "openai", api: "openai-responses" } as const;
	const { bed, pi } = await started({ ...inDefault("no-tool-choice"), model });
	for (const text of [RULE, "More. ".repeat(400)]) await pi.prompt(text);

	expect((await pi.compact()).details.cachedRequest.used).toBe(true);
	expect(bed.provider.lastRequest("summary").body.tool_choice).toBe("none");
});

test("a switch to another preset stops the updates", async () => {
	const { bed, pi } = await withRule();

	await pi.command("/smart-compaction preset default");
	await pi.prompt("Another task.");
	await pi.command("/smart-compaction preset project-state");
	expect(await turn(pi, "A third task.")).toContain("rules: 1");

	expect(kinds(bed)).toEqual(["state", "state"]);
});
