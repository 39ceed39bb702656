import { describe, expect, test } from "vitest";
import plugin from "../../../plugins/annotate/user-words.ts";
import { compact, conversation, sixSections } from "../../../src/testing/index.ts";

const SMALL = { plugin, model: { contextWindow: 8000, maxTokens: 2000 } };
const RULE = "we use pnpm here";
const log = (lines: number) => Array.from({ length: lines }, (_, n) => `WARN socket ${n} never closed`).join("\n");
const wordsOf = ({ sections }) => sections["user-words"];

function chores(chat, count: number, from = 0) {
	for (let n = from; n < from + count; n++) chat.user(`Rename the helper in module ${n}.`).assistant("Done.");
	return chat;
}

/** A summarizer that names the offered messages which hold one of the texts. */
const naming =
	(...texts: string[]) =>
	({ text }) => {
		const ids = [...text.matchAll(/^\[(\w{8})] (.*)/gm)].flatMap(([, id, words]) => (texts.includes(words) ? id : []));
		return sixSections(`<keep-user-messages>${ids.join(", ")}</keep-user-messages>`);
	};

test("carries everything that fits, whole, and asks the summarizer nothing", async () => {
	const pasted = `Look at this:\n${log(200)}`;
	const chat = conversation().user("Don't migrate yet.").assistant("Now?").user("ok, proceed").assistant("Ran.");
	const result = await compact(chat.user(pasted).assistant("Seen."), { plugin });
	expect(wordsOf(result)).toContain(`\n- Don't migrate yet.\n- ok, proceed\n-\n\`\`\`\n${pasted}\n\`\`\``);
	expect(result.requests[0].text).not.toContain("keep-user-messages");
	expect(result.warnings).toEqual([]);
});

test("adds no section when the user said nothing before the cut", async () => {
	const { summary } = await compact(conversation().customMessage("notice", "Hi").assistant("Done."), { plugin });
	expect(summary).not.toContain("user-words");
});

test("a long message keeps its two ends and its entry id, before any other is left out", async () => {
	const chat = conversation()
		.user(RULE)
		.assistant("Noted.")
		.user(`Why?\n${log(300)}\nFix it.`);
	const { lastId } = chat;
	const result = await compact(chat.assistant("Fixed."), SMALL);
	expect(wordsOf(result)).toMatch(new RegExp(`${RULE}.*Why\\?.*more characters in entry ${lastId}].*Fix it\\.`, "s"));
	expect(result.details.userWords).toEqual({ carried: 2, shortened: 1, leftOut: 0 });
});

test("a config can name more question tools", async () => {
	const chat = () => conversation().user("Go").tool("poll", { prompt: "Which?" }, "Only the blue one.");
	const config = (options) => ({ plugins: { authorship: { use: "builtin:authorship", options } } });
	expect(wordsOf(await compact(chat(), { plugin, config: config({}) }))).not.toContain("blue");
	const extended = await compact(chat(), { plugin, config: config({ questionTools: ["poll"] }) });
	expect(wordsOf(extended)).toContain('"Which?") Only the blue one.');
});

test("a steer during the run under way is called neither current nor history", async () => {
	const chat = conversation().user("Reset it.").tool("bash", { command: "reset" }, "ok").user("Now the docs.");
	const result = await compact(chat.tool("read", { path: "README.md" }, "text"), { plugin });
	expect(wordsOf(result)).toContain("\n[current] Reset it.\n[mid-run] Now the docs.");
});

test("a question that nobody answered carries nothing", async () => {
	const details = { status: "timeout", responses: [] };
	const chat = conversation().user("Go").tool("interview", {}, "Timed out. Proceed as you see fit.", { details });
	expect(wordsOf(await compact(chat, { plugin }))).not.toContain("Proceed");
});

describe("past the budget", () => {
	const longSession = () => chores(conversation().user(RULE).assistant("Noted."), 55);

	test("the newest run is carried, the rest is counted, and the user is told once", async () => {
		const first = await compact(longSession(), SMALL);
		const { carried, leftOut } = first.details.userWords;
		expect(wordsOf(first)).toContain(`(${leftOut} older messages left out for lack of room)\n- Rename`);
		expect(carried + leftOut).toBe(56);
		expect(wordsOf(first)).not.toContain(RULE);
		expect(first.warnings).toEqual([expect.stringContaining("/smart-compaction pin")]);
		expect((await compact(chores(first.commit(), 20, 55), SMALL)).warnings).toEqual([]);
	});

	test("a message that the summarizer names stays until it says otherwise", async () => {
		const named = await compact(longSession(), { ...SMALL, replies: [naming(RULE)] });
		expect(wordsOf(named)).toMatch(new RegExp(`still in force.*\n- ${RULE}\n\\(\\d+ older`));
		expect(named.summary).not.toContain("keep-user-messages");
		expect(named.warnings).toEqual([]);

		const silent = await compact(chores(named.commit().compaction("By Pi."), 200, 55), SMALL);
		expect(wordsOf(silent)).toContain(RULE);
		const extractive = await compact(silent.commit().assistant("More."), { preset: "extractive", model: SMALL.model });
		expect(extractive.summary).toContain(RULE);

		const lifted = await compact(extractive.commit().assistant("More."), { ...SMALL, replies: [naming()] });
		expect(lifted.requests.at(-1).text).toContain(`] ${RULE}`);
		expect(wordsOf(lifted)).not.toContain(RULE);
	});
});
