import { describe, expect, test } from "vitest";
import { compact, conversation, failedCompaction, sixSections } from "../../../src/testing/index.ts";

const chat = (text = "Go") => conversation({ cwd: "/no/such/project" }).user(text);
const six = (line) => [1, 2, 3, 4, 5, 6].map(line).join("\n");

describe("the six sections", () => {
	test.each([
		["level 1", six((n) => `# ${n}. Title\nBody`)],
		["mixed levels", six((n) => `${"#".repeat(1 + (n % 3))} ${n}) Title\nBody`)],
		["bold headings", six((n) => `### **${n}. Title**\nBody`)],
		["bold lines", six((n) => `**${n}. Title**\nBody`)],
		["bold with the text inline", six((n) => `**${n}. Title:** Body`)],
		["a number, then bold", `# Checkpoint\n${six((n) => `${n}. **Title**\n   - Body\n`)}`],
		["plain lines", six((n) => `${n}. Title\nBody\n`)],
		["Spanish", six((n) => `## Sección ${n}: Título\nCuerpo`)],
		["Chinese", six((n) => `## ${n}、目标\n内容`)],
		["CRLF", six((n) => `## ${n}. Title\r\nBody\r`)],
		[
			"lists and subheadings inside",
			six((n) => `## ${n}. Title\n1. a\n2. b\n### ${n}.1 More\n### 1. x\n### 2. y\nBody`),
		],
		["a fence with headings inside", six((n) => `## ${n}. Title\n\`\`\`md\n## 1. Code\n\`\`\``)],
	])("are recognised: %s", async (_style, text) => {
		expect((await compact(chat(), { replies: [text] })).details.attempts).toBe(1);
	});

	test.each([
		["one is missing", sixSections().replace("## 4.", "##"), "section 4 of six is missing"],
		["one is empty", sixSections().replace("Scripted text for part 6.", ""), "section 6 is empty"],
		["a list in a section", `## 1. Goal\n${six((n) => `${n}. Step\n   more`)}`, "section 2 of six is missing"],
		["subheadings in a section", `## 1. Goal\n${six((n) => `### ${n}. Step\nmore`)}`, "section 2 of six is missing"],
		["a bold list under a heading", `## Plan\n${six((n) => `${n}. **Step**: do it`)}`, "numbered list"],
		["a bare list", six((n) => `${n}. Step`), "numbered list"],
		["a fence", `Here:\n\`\`\`\n${sixSections()}\n\`\`\``, "section 1 of six is missing"],
	])("are not there: %s", async (_kind, text, problem) => {
		expect((await failedCompaction(chat(), { replies: [text] })).error.message).toContain(problem);
	});
});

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

describe("protected facts", () => {
	const UUID = "0f8fad5b-d9cb-469f-a165-70867728950e";
	const retained = async (history, setup) =>
		((await compact(history, setup)).sections["retained-identifiers"] ?? "")
			.split("\n")
			.filter(Boolean)
			.map((line) => line.replace(/^- /, ""));

	test.each([
		["Revert 9fceb02 and commit 1234567.", ["9fceb02", "1234567"]],
		[`Look at run_${UUID}.jsonl`, [UUID]],
		["Hosts 10.0.0.1:8080, 192.168.1.20.", ["10.0.0.1", "192.168.1.20"]],
		["(see https://a.example/x?y=1), https://b.example/z.", ["https://a.example/x?y=1", "https://b.example/z"]],
		[
			"[doc](https://c.example/wiki/A_(b)) or **https://d.example**!",
			["https://c.example/wiki/A_(b)", "https://d.example"],
		],
		["https://e.example/a를 보고 https://f.example/b。", ["https://e.example/a", "https://f.example/b"]],
		["At 1732067890123 it took 0.1234567 s, 1234e567, #aabbcc80, defaced, v1.2.3.4, 1.2.3.4.5, 999.1.1.1", []],
		["The tail …-a165-70867728950e is no commit", []],
	])("in %j are %j", async (text, facts) => {
		expect(await retained(chat(text))).toEqual(facts);
	});

	test("that the summary keeps are not repeated, and a longer one does not stand in for a shorter", async () => {
		const replies = [sixSections("Uses 10.0.0.12 and 9fceb02.")];
		expect(await retained(chat("10.0.0.1, 10.0.0.12, 9fceb02"), { replies })).toEqual(["10.0.0.1"]);
	});

	test("are appended under their own heading, without another attempt", async () => {
		const { summary, details, requests } = await compact(chat("Deploy 9fceb02"));
		expect(summary).toContain("## Retained Identifiers\n- 9fceb02");
		expect(requests[0].text).toContain("word for word, where it belongs:\n9fceb02");
		expect(details).toMatchObject({ attempts: 1, retainedIdentifiers: 1 });
	});

	test("do not excuse another defect", async () => {
		const { requests } = await compact(chat("Deploy 9fceb02"), { replies: ["## 1. Only one", sixSections()] });
		expect(requests).toHaveLength(2);
	});

	test("come from the user and the previous checkpoint, never from tools or computed sections", async () => {
		const history = chat("Go")
			.tool("read", { path: "abc1234/f.ts" }, "https://tool.example")
			.customMessage("x", "10.9.9.9");
		const first = await compact(history, { replies: [sixSections("Pushed def5678.")] });
		expect(first.summary).toContain("abc1234/f.ts");
		expect(await retained(first.commit().user("More"))).toEqual(["def5678"]);
	});

	test("of every origin outlive summaries that keep dropping them", async () => {
		const log = Array.from({ length: 60 }, (_, n) => `GET /item/${n} 200${n === 30 ? " 10.0.0.7" : ""}`).join("\n");
		const first = await compact(chat(`Deploy 9fceb02\n\`\`\`\n${log}\n\`\`\``), {
			replies: [sixSections("Pushed def5678.")],
		});
		const second = await compact(first.commit().user("More"));
		expect(await retained(second.commit().user("Again"))).toEqual(["9fceb02", "def5678", "10.0.0.7"]);
	});

	test("outlive a summary by Pi in between", async () => {
		const first = await compact(chat("Deploy 9fceb02"));
		expect(await retained(first.commit().user("More").compaction("Pi forgot it").user("Again"))).toEqual(["9fceb02"]);
	});

	test("that were typed go before pasted ones, and the rest are counted", async () => {
		const log = Array.from({ length: 5000 }, (_, n) => `GET https://log.example/item/${n}`).join("\n");
		const history = chat("Use https://typed.example/old").user(`Why?\n${log}\nCompare with https://typed.example/new`);
		const lines = await retained(history);
		expect(lines.slice(0, 2)).toEqual(["https://typed.example/new", "https://typed.example/old"]);
		expect(lines.at(-1)).toBe(`(${5003 - lines.length} more left out for lack of room)`);
		expect(lines.length).toBeGreaterThan(500);
	});
});
