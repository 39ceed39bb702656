// What the work depends on, and a summary would lose.
import { expect, test } from "vitest";
import { compact, conversation, withLiveSession } from "../../../src/testing/index.ts";

const instant = { preset: "instant" };
const OPTIONS = "Two ways:\n1. Keep floats.\n2. Move to integer cents.\nWhich one?";

test("routine approvals keep only the start of their questions", async () => {
	const chat = conversation().user("Go");
	for (let n = 0; n < 22; n++) {
		chat.tool("ask_user", { question: `May I commit step ${n}? ${"It changes a lot. ".repeat(20)}` }, "Yes", {
			details: { answer: "Yes" },
		});
	}
	const words = (await compact(chat, instant)).sections["user-words"];
	expect(words.match(/May I commit step/g)).toHaveLength(22);
	expect(words.length).toBeLessThan(3000);
});

test("an instruction file is listed first, however many files were read after it", async () => {
	const chat = conversation().user("Go").tool("read", { path: "packages/pay/AGENTS.md" }, "Integers only.");
	for (let n = 0; n < 45; n++) chat.tool("read", { path: `f${n}.ts` }, "code");
	expect((await compact(chat)).sections.files).toMatch(
		/^Read:\n- packages\/pay\/AGENTS\.md \(instructions: read it again/,
	);
});

test("the open steps of Pi's plan mode are listed while it executes", async () => {
	const todos = [
		{ step: 1, text: "Add the table", completed: true },
		{ step: 2, text: "Backfill it", completed: false },
	];
	const chat = () => conversation().user("Go").customEntry("plan-mode", { executing: true, todos }).assistant("On it.");
	expect((await compact(chat(), instant)).sections["working-state"]).toBe("Open todo items:\n- #2 Backfill it");
	const stopped = chat().customEntry("plan-mode", { executing: false, todos }).user("Stop.");
	expect((await compact(stopped, instant)).sections["working-state"]).toBeUndefined();
});

test("a collaborating agent is listed until its report has come", async () => {
	const details = { queued: true, background: true, batchRunId: "b", childRunIds: ["b-0", "b-1"] };
	const chat = () =>
		conversation()
			.user("Go")
			.tool("subagent", { tasks: [{ task: "Audit" }, { task: "Port" }] }, "Queued", { details });
	const summaryOf = (started) =>
		withLiveSession(started.user("word ".repeat(20_000)), {}, async ({ session }) => (await session.compact()).summary);
	expect(await summaryOf(chat())).toMatch(/b-1.*Port.*b-0.*Audit/s);
	const ended = chat();
	ended.session.appendCustomMessageEntry("collab_focus_status", "Results", true, { childRunIds: details.childRunIds });
	expect(await summaryOf(ended)).not.toContain("b-0");
});

test("what stays in the context is not reported when the cut is at an entry without a message, as Pi's can be", async () => {
	const chat = conversation().user("Go").assistant("Done.").cut().customEntry("note");
	chat.user("Fix rounding.").assistant(OPTIONS).user("2", { images: 1 }).tool("read", { path: "a.ts" }, "code");
	const { sections } = await compact(chat, instant);
	expect.soft(sections["request-images"]).toBeUndefined();
	expect.soft(sections["user-words"]).not.toContain("Two ways");
});
