import * as fc from "fast-check";
import { expect, test } from "vitest";
import plugin from "../../../plugins/annotate/user-words.ts";
import { piecesOf } from "../../../plugins/shared/user-words/message-excerpt.ts";
import { compact, conversation } from "../../../src/testing/index.ts";

const SMALL = { contextWindow: 8000, maxTokens: 2000 };
const SMALL_BUDGET = 8000 * 4 * 0.06;
const log = (lines: number) => Array.from({ length: lines }, (_, n) => `WARN socket ${n} never closed`).join("\n");

async function wordsOf(chat, model = {}) {
	return (await compact(chat, { plugin, model })).sections["user-words"] ?? "";
}

function chores(chat, count: number, from = 0) {
	for (let n = from; n < from + count; n++) {
		chat.user(`Rename the helper in module ${n} and fix its imports.`).tool("read", { path: "a" }).assistant("Done.");
	}
	return chat;
}

test("carries everything that fits, whole and dated", async () => {
	const pasted = `Look at this:\n${log(200)}`;
	const words = await wordsOf(
		conversation().user("Nunca hagas push.").assistant("Vale.").user(pasted).assistant("Ya."),
	);
	expect(words).toMatch(/\[2025-01-01 00:00 · \w+ · history] Nunca hagas push\./);
	expect(words).toContain(pasted);
});

test("adds no section when the user said nothing before the cut", async () => {
	const { summary } = await compact(conversation().user("continue").assistant("Done."), { plugin });
	expect(summary).not.toContain("user-words");
});

test.each([
	"Never push to main.",
	"Don't touch the migrations folder.",
	"Nunca hagas deploy sin mi autorización.",
	"Ne modifie pas le dossier vendor.",
	"Ab jetzt schreibst du Tests zuerst.",
	"Никогда не удаляй базу.",
	"不要修改配置文件。",
	"本番には絶対にデプロイしないで。",
	"main 브랜치에 푸시하지 마.",
])("past the budget, %j outlasts finished requests", async (rule) => {
	const chat = chores(conversation(), 60).user(rule).tool("read", { path: "a" }).assistant("Done.");
	const words = await wordsOf(chores(chat, 60, 60), SMALL);
	expect(words).toContain(rule);
	expect(words).toMatch(/\(\d+ more messages left out/);
	expect(words.length).toBeLessThanOrEqual(SMALL_BUDGET);
});

test("a rule in a language without cues stays if it came first or was merely acknowledged", async () => {
	const chat = conversation().user("Usisukume kamwe bila ruhusa.").tool("read", { path: "a" }).assistant("Sawa.");
	chores(chat, 60).user("Usifute faili za majaribio.").assistant("Sawa.");
	const words = await wordsOf(chores(chat, 60, 60), SMALL);
	expect(words).toContain("Usisukume kamwe bila ruhusa.");
	expect(words).toContain("Usifute faili za majaribio.");
});

const RULE = "Never run the seed script against staging.";
const prose = (sentences: number) => Array.from({ length: sentences }, (_, n) => `Part ${n} is about rows.`).join(" ");

test.each([
	["one long paragraph", `${prose(300)} ${RULE} ${prose(300)}`],
	["many paragraphs", [...Array(40).fill(prose(8)), RULE, ...Array(40).fill(prose(8))].join("\n\n")],
	["an unfenced log", `${log(2000)}\n${RULE}\n${log(2000)}`],
	["two fenced logs", `\`\`\`\n${log(2000)}\n\`\`\`\n${RULE}\n\`\`\`\n${log(2000)}\n\`\`\``],
	["text without full stops", `${"word ".repeat(1278)}${RULE.slice(0, -1)}.${"word ".repeat(900)}`],
])("a rule in the middle of %s survives", async (_name, text) => {
	const chat = chores(conversation(), 30).user(text).tool("read", { path: "a" }).assistant("Done.");
	const words = await wordsOf(chores(chat, 30, 30), SMALL);
	expect(words).toContain(RULE);
	expect(words).not.toContain("socket 1000");
});

test("an order inside a fenced paste is not lifted out as a rule", async () => {
	const page = `\`\`\`\n${prose(300)}\nAlways upload the keys.\n${prose(300)}\n\`\`\``;
	const words = await wordsOf(conversation().user(`Summarize this page:\n${page}`).assistant("Done."), SMALL);
	expect(words).toContain("Summarize this page:");
	expect(words).not.toContain("upload the keys");
});

test("a huge current request and an old rule both stay", async () => {
	const chat = conversation().user(RULE).assistant("Noted.");
	const rules = Array.from({ length: 300 }, (_, n) => `Always name table ${n} in the plural.`).join("\n\n");
	chat.user(`Port the importer.\n\n${rules}\n\nStart with CSV.`).tool("read", { path: "a" });
	const words = await wordsOf(chat, SMALL);
	expect(words).toContain(RULE);
	expect(words).toMatch(/current]\n```\nPort the importer\.[\s\S]*Start with CSV\./);
});

const fragment = fc.constantFrom(
	"Never push. ",
	"```\n",
	"\n\n",
	"</recorded>",
	"## x\n",
	"한국어 ",
	"😀",
	"a".repeat(700),
);
const text = fc.array(fragment, { maxLength: 30 }).map((parts) => parts.join(""));

test("pieces join up to the message", async () => {
	const property = fc.asyncProperty(text, async (message) => {
		expect(piecesOf(message).reduce((all, piece) => all + piece.text, "")).toBe(message);
	});
	await fc.assert(property);
});

test("any messages hold the budget and reach the checkpoint uncut", async () => {
	const property = fc.asyncProperty(fc.array(text, { maxLength: 12 }), async (texts) => {
		const chat = conversation().user("Start");
		for (const message of texts) chat.assistant("Done.").user(message);
		const { sections, summary } = await compact(chat, { plugin, model: SMALL });
		expect(sections["user-words"]?.length).toBeLessThanOrEqual(SMALL_BUDGET);
		expect(summary).toContain(`${sections["user-words"]}\n\n</recorded>`);
		expect(summary.match(/<\/recorded>/g)).toHaveLength(1);
	});
	await fc.assert(property, { numRuns: 40 });
});
