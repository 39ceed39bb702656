import { describe, expect, test } from "vitest";
import { compact, conversation, sixSections } from "../../../src/testing/index.ts";

const chat = (text = "Go") => conversation({ cwd: "/no/such/project" }).user(text);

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
