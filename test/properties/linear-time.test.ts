/**
 * Each text is the worst case of some pattern or loop. At this size, quadratic work takes from minutes to hours and
 * trips the runner's time limit, so no test has to measure time.
 */
import { expect, test, vi } from "vitest";
import keptMessages from "../../plugins/annotate/kept-messages.ts";
import { groupChanges } from "../../plugins/annotate/worktree/groups.ts";
import { parseEdits } from "../../plugins/summarize/project-state/edits.ts";
import { Archive } from "../../src/kit/recall/archive.ts";
import { maskSecrets } from "../../src/kit/secrets/secrets.ts";
import { compact, conversation, sixSections } from "../../src/testing/index.ts";
import { setupFor } from "./arbitraries.ts";
import { grow, orValid, type Shape, SIZE } from "./huge-texts.ts";

// No case needs much more than a second.
vi.setConfig({ testTimeout: 20_000 });

const TEXTS: Record<string, Shape> = {
	"blank lines": ["a", "\n\n    ", "b"],
	"a heading of spaces": ["#", " ", "a\u2028b"],
	"fences without a line end": ["", "~~~\u2028"],
	"fences that never close": ["````\n", "```\n"],
	"one long fence": ["", "`", "a`"],
	"skills that never close": ["", '<skill name="a" location="b">\n'],
	"computed blocks that never close": ["", "<files>\n"],
	"tag openers": ["", "<        "],
	"numbered lists": ["", "1. an item\n"],
	"escape sequences that never end": ["", "\x1b[1;1;1;1;1;1;1;1;1;1;1;1;1;1;1;1;1;1;1;1;1;1;1;"],
	"a URL of brackets": ["http://a", ")"],
	"near-identifiers": ["", "1.1.abcd-"],
	flags: ["", "🇩🇪"],
	"one character of marks": ["a", "\u0301\u0316"],
	"reasoning that never closes": ["a\n", "<think>\n"],
	"command wrappers": ["", "a=npm env ", "test"],
	"parent folders": ["", "a/b/../"],
};

test.each(Object.entries(TEXTS))("a megabyte of %s, in every place of a session", async (_name, shape) => {
	const text = grow(shape);
	const chat = conversation().user("Start.").compaction(text).user(text).thinking(text, text);
	chat.failedTool("bash", { command: text }, text).tool("edit", { path: text, newText: text }).shell(text, text);
	const extracted = await compact(chat, { ...setupFor("extractive"), instructions: text });
	expect(extracted.warnings).toEqual([]);

	const written = await compact(conversation().user(text), { ...setupFor("default"), replies: orValid(text) });
	expect(written.summary).toContain("Scripted text for part 6.");
	const branch = written.commit().session.getBranch();
	expect(await new Archive().search(branch, text, 1)).toMatch(/^(?:Excerpts|No match)/);
});

test.each(["password=", 'token="', "eyJaaaaaaaaa-", "://a:", "curl ", "-----BEGIN PRIVATE KEY-----\n"])(
	"masking gets through a megabyte of %j",
	async (repeated) => {
		expect(await maskSecrets(grow(["", repeated, "\nThe end."]))).toMatch(/The end\.$/);
	},
);

test("a long key with many values is read once, not once for each", async () => {
	const chat = conversation()
		.user("Start.")
		.tool("custom", { ["k".repeat(SIZE)]: Array(20_000).fill("v") });
	const foreign = { models: [{ provider: "other" }], settings: { model: "other/model" } };
	const { commit } = await compact(chat, { ...setupFor("default"), ...foreign });
	expect(await new Archive().search(commit().session.getBranch(), "start", 1)).toContain("Start.");
});

test("a model's unfinished edits and keep lines, and endless paths", async () => {
	const keepLines = grow(["", "<keep-user-messages>\n"]);
	const { summary } = await compact(conversation().user("Go"), {
		plugin: keptMessages,
		replies: [sixSections(keepLines)],
	});
	expect(summary).not.toContain("keep-user-messages");
	await expect(parseEdits(grow(["", "{   "]))).rejects.toThrow("no readable JSON");
	expect(groupChanges([{ path: grow(["", "secrets/", "a.ts"]), code: "??" }], "/").untracked).toHaveLength(1);
});
