import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { nativeBed, padded, talk } from "./support.ts";

const sent = (bed) => bed.provider.requestsOf("pi-summary");

async function compact(options, session = talk, instructions?: string) {
	const bed = await nativeBed({ api: "openai-completions", ...options });
	const pi = await bed.sdk({ session: session(bed), ui: true });
	await pi.compact(instructions);
	return { bed, pi, entry: (await pi.compactions()).at(-1) };
}

test.each([
	["no file", undefined],
	["a blank file", " \r\n"],
	["an empty object", {}],
	["the session's own target", { model: "loop/main", reasoningEffort: "low" }],
])("leaves the summary to Pi with %s", async (_name, target) => {
	const { bed, pi, entry } = await compact({ target, thinking: "low" });

	expect(entry.fromHook).toBe(false);
	expect(sent(bed)).toMatchObject([{ model: "main" }]);
	expect(pi.notifications).toEqual([]);
});

test.each([
	[{ model: "other/helper", reasoningEffort: "high" }, "helper", "high"],
	[{ model: "other/helper" }, "helper", "low"],
	[{ reasoningEffort: "medium" }, "main", "medium"],
	[{ reasoningEffort: "max" }, "main", "high"],
	['\uFEFF{\r\n"model": "other/helper"\r\n}\r\n', "helper", "low"],
])("%j has %s summarize at effort %s", async (target, model, thinking) => {
	const { bed, entry } = await compact({ target, thinking: "low" });

	expect(entry.fromHook).toBe(true);
	expect(sent(bed)).toMatchObject([{ model, thinking }]);
});

test("an effort that is clamped to the session's own is no override", async () => {
	const { entry } = await compact({ target: { reasoningEffort: "high" }, model: { reasoning: false } });

	expect(entry.fromHook).toBe(false);
});

const splitTurn = (bed) =>
	talk(bed).user("The last task.").tool("write", { path: "new.ts" }, "ok").assistant(padded("On it."));
const afterSummary = (bed) => talk(bed).compaction("## Goal\nAn earlier goal.").user(padded("More.")).assistant("Yes.");

test.each([
	["whole turns", talk, 1],
	["a split turn", splitTurn, 2],
	["a previous summary", afterSummary, 1],
])("the target gets the very prompts that Pi would send for %s", async (_name, session, requests) => {
	const byPi = await compact({}, session, "Mind the tests.");
	const ours = await compact({ target: { model: "other/helper" } }, session, "Mind the tests.");

	expect(sent(ours.bed)).toHaveLength(requests);
	expect(sent(ours.bed).map(({ text }) => text)).toEqual(sent(byPi.bed).map(({ text }) => text));
	expect(ours.entry.firstKeptEntryId).toBe(byPi.entry.firstKeptEntryId);
	// Pi has no lists to inherit from the bare summary of this session; ours come from the branch.
	if (session !== afterSummary) expect(ours.entry.summary).toBe(byPi.entry.summary);
});

test("file lists carry across the target's compactions, once each", async () => {
	const { pi } = await compact({ target: { model: "other/helper" } });
	await pi.prompt(padded("Next."));
	await pi.compact();

	const { summary, details } = (await pi.compactions())[1];
	expect(details).toMatchObject({ readFiles: ["old.ts"], modifiedFiles: ["changed.ts"] });
	expect(summary.match(/<read-files>\nold\.ts\n/g)).toHaveLength(1);
});

test("the target's usage counts once", async () => {
	const bed = await nativeBed({ target: { model: "other/helper" } });
	const pi = await bed.sdk({ session: talk(bed) });
	const before = (await pi.stats()).tokens.output;

	await pi.compact();

	expect((await pi.stats()).tokens.output - before).toBe(sent(bed)[0].usage.output);
});

test.each([
	["{ not json", /compaction\.json: it is not valid JSON/],
	[{ reasoningEffort: "huge" }, /compaction\.json.*reasoningEffort/],
	[{ modell: "other/helper" }, /compaction\.json.*modell/],
	[{ model: "other/gone" }, /does not know the model other\/gone/],
])("reports the broken file %j, and Pi compacts", async (target, message) => {
	const { bed, pi, entry } = await compact({ target });

	expect(pi.notifications).toEqual([{ level: "warning", message: expect.stringMatching(message) }]);
	expect(entry.fromHook).toBe(false);
	expect(sent(bed)).toMatchObject([{ model: "main" }]);
});

test("/compaction-model reads and writes compaction.json, and keeps the effort", async () => {
	const bed = await nativeBed({ target: { reasoningEffort: "low" } });
	const pi = await bed.sdk({ session: talk(bed), ui: true });
	const read = (name) => JSON.parse(String(bed.read(bed.agentPath(name))));

	await pi.command("/compaction-model other/helper");
	expect(read("compaction.json")).toEqual({ reasoningEffort: "low", model: "other/helper" });
	expect(read("smart-compaction.json")).toEqual({ preset: "native" });

	await pi.command("/compaction-model");
	expect(pi.dialogs[0].title).toContain("other/helper");
	await pi.compact();
	expect(sent(bed)).toMatchObject([{ model: "helper" }]);

	await pi.command("/compaction-model inherit");
	expect(read("compaction.json")).toEqual({ reasoningEffort: "low" });
});

test("compacting does not create compaction.json", async () => {
	const { bed } = await compact({});

	expect(existsSync(bed.agentPath("compaction.json"))).toBe(false);
});

test("secrets are masked for another provider, even where Pi cuts a tool result through one", async () => {
	const token = `ghp_${"a1B2c3".repeat(6)}`;
	const session = (bed) =>
		bed
			.session()
			.user(`Use ${token}`)
			.tool("bash", { command: "cat notes" }, `${"x ".repeat(991)}${token} and more`)
			.assistant("Noted.")
			.user(padded("Next."))
			.assistant("Yes.");
	const { bed } = await compact({ target: { model: "other/helper" } }, session);

	expect(sent(bed)[0].text).toContain("Noted.");
	expect(sent(bed)[0].text).not.toContain("a1B2c3");
});

test.each([
	[{ instructions: "Mind the tests." }, "Mind the tests."],
	[{ summaryWords: 300 }, "about 300 words"],
	[{}, undefined],
])("%j reaches Pi's summarizer on the session's model", async (settings, asked) => {
	const { bed, entry } = await compact({ smartCompaction: { preset: "native", ...settings } });

	expect(sent(bed)).toMatchObject([{ model: "main", text: expect.stringContaining(asked ?? "") }]);
	expect(entry.fromHook).toBe(!!asked);
});
