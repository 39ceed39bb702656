import * as fc from "fast-check";
import { expect, test } from "vitest";
import { PIN_ENTRY } from "../../plugins/annotate/pins/store.ts";
import { logIfAsked } from "../../src/library/dry-run.ts";
import { compact, conversation, sixSections } from "../../src/testing/index.ts";
import { Workspace } from "../bed/workspace.ts";
import { chatOf, events, hostileText, PRESETS, runs, setupFor } from "./arbitraries.ts";

const CONTROL = /(?![\n\t])[\p{Cc}\u202a-\u202e\u2066-\u2069]/u;
const FRAME = /<\s*\/?\s*(?:summary|recorded|transcript|entry|previous-checkpoint|checkpoint-request|focus)\b/gi;

/** The lines that CommonMark leaves outside top-level code fences, worked out apart from the product's own scan. */
function outsideFences(text: string): string[] {
	let open = "";
	let isInItem = false;
	return text.split("\n").filter((line) => {
		const [, marks = "", rest = ""] = /^ {0,3}(`{3,}|~{3,})(.*)$/s.exec(line) ?? [];
		if (open) {
			if (marks.startsWith(open) && /^[ \t]*$/.test(rest)) open = "";
			return false;
		}
		if (/^ ?[^ ]/.test(line)) isInItem = /^ ?(?:-|\d\.) /.test(line);
		if (!isInItem && !(marks.startsWith("`") && rest.includes("`"))) open = marks;
		return !open;
	});
}

function expectIntact({ summary, details }): void {
	const ids = details.layout.sections.map(({ id }) => id);
	const lines = outsideFences(summary);
	expect(summary).not.toMatch(CONTROL);
	expect(summary.match(FRAME) ?? []).toEqual(ids.flatMap(() => ["<recorded", "</recorded"]));
	expect(lines.filter((line) => /^<\/?recorded/.test(line))).toHaveLength(ids.length * 2);
	if (ids.includes("pins")) expect(lines.filter((line) => /^#+ Pinned\srules$/.test(line))).toHaveLength(1);
	for (const { at } of details.layout.sections) {
		expect(outsideFences(summary.slice(...at)).filter((line) => /^#{1,2} /.test(line))).toHaveLength(1);
	}
}

const inputs = fc.record({
	list: events(hostileText, 8),
	answer: hostileText,
	instructions: hostileText,
	pin: hostileText,
});

test.each(PRESETS)(
	"in %s, no text forges a section, leaves a fence open or carries a terminal code",
	async (preset) => {
		const property = fc.asyncProperty(inputs, async ({ list, answer, instructions, pin }) => {
			const chat = chatOf([]).compaction(answer).customEntry(PIN_ENTRY, { v: 1, number: 1, text: pin });
			for (const events of [list, list.toReversed()]) {
				const result = await compact(chatOf(events, chat), {
					...setupFor(preset),
					instructions,
					replies: [({ text }) => sixSections(answer) + logIfAsked(text, `Topics\n${answer}`)],
				});
				expect(result.warnings).toEqual([]);
				expectIntact(result);
				const numbered = outsideFences(result.summary).filter((line) => /^## \d\. /.test(line));
				if (preset === "extractive") expect(numbered).toHaveLength(6);
				result.commit();
			}
		});
		await fc.assert(property, runs(60));
	},
);

test("no text closes or forges a frame of the summarizer's request", async () => {
	const property = fc.asyncProperty(inputs, async ({ list, answer, instructions }) => {
		const chat = chatOf(list, chatOf([]).compaction(answer));
		const { requests, items } = await compact(chat, { ...setupFor("default"), instructions });
		const frame = (name: string, inner: string[] = []) => [`<${name}`, ...inner, `</${name}`];
		expect(requests[0].text).not.toMatch(CONTROL);
		expect(requests[0].text.match(FRAME)).toEqual([
			...frame("previous-checkpoint"),
			...frame(
				"transcript",
				items.flatMap(() => frame("entry")),
			),
			...frame("checkpoint-request", frame("focus")),
		]);
	});
	await fc.assert(property, runs(80));
});

test("no name or content of a file in the worktree leaves its section", async () => {
	const name = hostileText.map((text) => text.replaceAll(/[/\0]/g, "").slice(0, 50).toWellFormed() || "a");
	const property = fc.asyncProperty(
		fc.array(fc.tuple(name, hostileText, hostileText), { minLength: 2, maxLength: 5 }),
		async (files) => {
			const workspace = new Workspace();
			try {
				workspace.git("init");
				for (const [path, content] of files.slice(1)) workspace.write(path, content);
				workspace.git("add", ".");
				workspace.git("commit", "--message", "Start");
				for (const [path, , changed] of files) workspace.write(path, `${changed}\nchanged`);
				workspace.write("NOTES.md", files[0][1]);
				const config = { plugins: { "file-sections": { options: { files: [{ path: "NOTES.md" }] } } } };
				const result = await compact(conversation({ cwd: workspace.cwd }).user("Start."), { config });
				expect(result.sections.diff).toContain("===");
				expectIntact(result);
			} finally {
				workspace.remove();
			}
		},
	);
	await fc.assert(property, runs(12));
});
