import { describe, expect, test } from "vitest";
import { compact, conversation, failedCompaction, sixSections } from "../../../src/testing/index.ts";

const chat = (text = "Go") => conversation({ cwd: "/no/such/project" }).user(text);
const six = (line) => [1, 2, 3, 4, 5, 6].map(line).join("\n");

test.each([
	["was cut short", { text: sixSections(), stopReason: "length" }, "cut off"],
	["called a tool", { text: sixSections(), toolCall: { name: "bash" }, stopReason: "stop" }, "called a tool"],
	["did not stop by itself", { text: sixSections(), stopReason: "toolUse" }, "stopped with"],
	["is empty", "  ", "empty"],
])("an answer that %s is rejected", async (_kind, reply, problem) => {
	expect((await failedCompaction(chat(), { replies: [reply] })).error.message).toContain(problem);
});

describe("a degenerate answer", () => {
	const long = () => chat("Move the ledger to cents.").tool("read", { path: "a.ts" }, "code\n".repeat(6000));
	const filled = (...bodies: string[]) => six((n) => `## ${n}. Title\n${bodies[(n - 1) % bodies.length]}`);

	test.each([
		["None six times", filled("None."), "say nothing"],
		[
			"assorted placeholders",
			filled("N/A", "- Done: none\n- Blocked: none", "…", "No errors occurred.", "TBD"),
			"say nothing",
		],
		["placeholders in another language", filled("无", "Ninguno.", "Keine Angaben vorhanden."), "say nothing"],
		["blanks to fill", filled("[Describe the goal here]", "- <the progress that was made so far>"), "say nothing"],
		[
			"pointers to what it replaces",
			filled("Same as the previous checkpoint.", "Unchanged from before."),
			"say nothing",
		],
		["longer foreign placeholders", filled("暂无相关内容。", "没有代码更改。", "Keine Änderungen."), "say nothing"],
		["a counter", sixSections(Array.from({ length: 200 }, (_, n) => `- Step ${n}: check it.`).join("\n")), "loop"],
		["a line in a loop", sixSections("- Ran the tests again.\n".repeat(40)), "loop"],
		[
			"a numbered loop",
			sixSections(Array.from({ length: 60 }, (_, n) => `${n + 7}. Check the file`).join("\n")),
			"loop",
		],
		["sentences in a loop", sixSections("Let me check. Wait, that is wrong. ".repeat(30)), "loop"],
		["a word in a loop", sixSections("the ".repeat(300)), "loop"],
		["characters in a loop", sixSections("继续".repeat(400)), "loop"],
		["itself many times", `${sixSections()}\n`.repeat(8), "loop"],
		["reasoning that never ends", `<think>\n${sixSections()}`, "empty"],
	])("is rejected: %s", async (_kind, text, problem) => {
		expect((await failedCompaction(long(), { replies: [text] })).error.message).toContain(problem);
	});

	test("is not a short, honest checkpoint, nor a long list of similar items", async () => {
		const short = filled("Fix a typo.", "None.", "None.", "None.", "None.", "None.");
		expect((await compact(chat("Fix the typo."), { replies: [short] })).details.attempts).toBe(1);
		const terse = filled("Fix the typo in the README.", "Done: typo fixed.", "README.md: teh -> the.", "None.");
		expect((await compact(long(), { replies: [terse] })).details.attempts).toBe(1);
		const note = "  - Added the keys for the checkout page and removed the unused ones.";
		const locales = Array.from({ length: 30 }, (_, n) => `- locales/l${n}.json\n${note}`).join("\n");
		expect((await compact(long(), { replies: [sixSections(locales)] })).details.attempts).toBe(1);
		const list = Array.from({ length: 60 }, (_, n) => `- src/module-${n}.ts: ported, tests pass.`).join("\n");
		expect((await compact(long(), { replies: [sixSections(list)] })).details.attempts).toBe(1);
	});
});

describe("inline reasoning", () => {
	const scratch = `SCRATCH\n\`\`\`\n${six((n) => `## ${n}. Outline`)}`;

	test.each([
		`<think>\n${scratch}\n</think>\n\n${sixSections()}`,
		`  <thinking>${scratch}</thinking>${sixSections()}`,
		`[THINK]${scratch}[/THINK]${sixSections()}`,
		`SCRATCH\n## 1. Outline\n</think>\n${sixSections()}`,
		`${sixSections()}\n<think>\nSCRATCH\n</think>`,
		`So SCRATCH, let me write it.</think>\n\n${sixSections()}`,
		`SCRATCH\n</think>${sixSections()}`,
		`<think>SCRATCH</think><think>SCRATCH</think>${sixSections()}`,
		`${sixSections()} <think>SCRATCH</think>`,
		`${sixSections()}\n<think>SCRATCH`,
	])("is stripped from %j", async (text) => {
		expect((await compact(chat(), { replies: [text] })).draft.text).toBe(sixSections());
	});

	test("stays where a checkpoint is about it", async () => {
		const text = sixSections("The parser drops <think> up to </think>\n```\n<think>\nx\n</think>\n```");
		expect((await compact(chat(), { replies: [text] })).draft.text).toBe(text);
	});
});
