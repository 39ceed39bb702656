import { expect, test } from "vitest";
import { compact, conversation, failedCompaction, sixSections } from "../../../src/testing/index.ts";

const setup = { preset: "instant", config: { plugins: { worktree: false as const } } };
const down = { ...setup, replies: [{ status: 500 }] };
const stranded = { ...down, reason: "overflow" as const };
const nearlyFull = () => conversation().user("Go").tool("read", { path: "a" }, "word ".repeat(156_000));

test.each([500, 401, 402])("stands in after status %i on an overflow, and tells the user", async (status) => {
	const chat = conversation().user("Never push.").assistant("Noted.");
	const { summary, warnings } = await compact(chat, { ...stranded, replies: [{ status, error: "No luck" }] });
	expect(summary).toMatch(/^This checkpoint is extractive/);
	expect(summary.split("Never push.")).toHaveLength(2);
	expect(warnings).toEqual([expect.stringMatching(/No luck.*extractive/)]);
});

test.each(["manual", "threshold"] as const)(
	"a %s compaction gets one only when the window is nearly full",
	async (reason) => {
		const { error } = await failedCompaction(conversation().user("Go"), { ...down, reason });
		expect(error.message).toContain("attempt");
		expect((await compact(nearlyFull(), { ...down, reason })).draft.source).toBe("extractive-fallback");
	},
);

test("so does a manual one after the provider refused the context as too long", async () => {
	const errorMessage = "prompt is too long: 210000 tokens > 200000 maximum";
	const chat = conversation().user("Go").assistant("", { stopReason: "error", errorMessage });
	expect((await compact(chat, down)).draft.source).toBe("extractive-fallback");
});

test("a background draft never does, and a model that answers is preferred", async () => {
	expect((await failedCompaction(nearlyFull(), { ...down, reason: "background" })).error.message).toContain("attempt");
	expect((await compact(nearlyFull(), { ...setup, reason: "overflow" })).summary).toContain("Scripted text");
});

test("keeps the model's text, and the next success summarizes each span that had none", async () => {
	const chat = conversation().user("Go").assistant("Summarized span.").cut().assistant("Kept span.");
	(await compact(chat, { ...setup, replies: [sixSections("The model's text.")] })).commit();
	for (const name of ["First", "Second"]) {
		const standIn = await compact(chat.tool("read", { path: "a" }, `${name} unsummarized output`), stranded);
		expect(standIn.summary.split("The model's text.")).toHaveLength(2);
		standIn.commit();
	}

	const caughtUp = await compact(chat.assistant("Third span."), setup);
	const sent = caughtUp.requests[0]?.text;
	expect(sent).toMatch(
		/The model's text\.\n<\/previous-checkpoint>[\s\S]*Kept span[\s\S]*First un[\s\S]*Second un[\s\S]*Third/,
	);
	expect(sent).not.toMatch(/Summarized span|Earlier summary/);
	expect(new Set(caughtUp.span.messages.map(({ entryId }) => entryId)).size).toBe(caughtUp.span.messages.length);

	const next = await compact(caughtUp.commit().assistant("Fourth span."), setup);
	expect(next.requests[0]?.text).not.toContain("unsummarized output");
});

test("catches up on at most maxCatchUp checkpoints, and on the extract of those before", async () => {
	const plugins = { ...setup.config.plugins, "never-stranded": { options: { maxCatchUp: 2 } } };
	const chat = conversation().user("Go").compaction("The model's text.");
	for (let round = 1; round <= 4; round++) {
		chat.tool("read", { path: "a" }, `raw output ${round}`).tool("bash", { command: `deploy ${round}` });
		const standIn = await compact(chat, { ...stranded, config: { plugins } });
		expect(standIn.summary).toMatch(/The model's text\.[\s\S]*deploy 1 → ok /);
		standIn.commit();
	}
	const sent = (await compact(chat.assistant("Now."), { ...setup, config: { plugins } })).requests[0]?.text;
	expect(sent?.match(/raw output \d/g)).toEqual(["raw output 3", "raw output 4"]);
	expect(sent).toMatch(/The model's text\.[\s\S]*deploy 2/);
});

test("does not build on a checkpoint that the user has undone", async () => {
	const chat = conversation().user("Go").compaction("The model's text.");
	const standIn = await compact(chat.tool("read", { path: "a" }, "Unsummarized output"), stranded);
	standIn.commit().assistant("More.").compaction("The undone text.");
	const { summary, details, firstKeptEntryId } = standIn.checkpoint;
	chat.compaction(summary, { ...details, revision: { v: 1, kind: "undo" } }, firstKeptEntryId).assistant("Now.");

	const sent = (await compact(chat, setup)).requests[0]?.text;
	expect.soft(sent).toMatch(/The model's text\.[\s\S]*Unsummarized output/);
	expect.soft(sent).not.toContain("The undone text.");
	expect.soft((await compact(chat, { ...setup, preset: "extractive" })).summary).not.toContain("The undone text.");
});
