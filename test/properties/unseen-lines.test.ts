import * as fc from "fast-check";
import { expect, test } from "vitest";
import { compact, conversation } from "../../src/testing/index.ts";
import { Workspace } from "../bed/workspace.ts";
import { runs } from "./arbitraries.ts";

const SHOWN = {
	user: (chat, line) => chat.user(`See:\n${line}`),
	reply: (chat, line) => chat.assistant(line),
	call: (chat, line) => chat.tool("edit", { path: "x", edits: [{ newText: `a\n\t${line}\r\nb` }] }),
	result: (chat, line) => chat.tool("read", { path: "x" }, `    ${line}`),
	shell: (chat, line) => chat.shell("cat x", line),
};
const NOT_SHOWN = {
	nowhere: () => {},
	hiddenShell: (chat, line) => chat.shell("cat x", line, { hidden: true }),
	editedAway: (chat, line) => chat.tool("read", { path: "x" }, line).edit(chat.lastId, "[removed]"),
	removed: (chat, line) => chat.user(line).edit(chat.lastId, null),
	details: (chat, line) => chat.tool("edit", { path: "x" }, "ok", { details: { diff: line } }),
	entry: (chat, line) => chat.customEntry("note", { line }),
	checkpoint: (chat, line) => chat.compaction(`Earlier.\n<recorded id="diff">\n+${line}\n</recorded>`),
	otherBranch: (chat, line) => {
		const { lastId } = chat;
		chat.user(line).session.branch(lastId);
	},
	nested: (chat, line) => {
		const calls = [{ id: "n", name: "write", arguments: { path: "x", content: line }, status: "error", error: line }];
		chat.tool("codemode", { code: "copy()" }).session.getLeafEntry().message.nestedCalls = { complete: true, calls };
	},
};
const PLACES = { ...SHOWN, ...NOT_SHOWN };

const line = fc.record({
	place: fc.constantFrom(...Object.keys(PLACES)),
	fate: fc.constantFrom("unchanged", "unchanged", "added", "removed"),
	prefix: fc.constantFrom("", "", "function ", "@@ -1 +1 @@ ", "++ ", "-- ", "diff --git ", "\\ "),
	indent: fc.constantFrom("", "  ", "\t"),
});
const file = fc.record({
	isTracked: fc.boolean(),
	lineEnd: fc.constantFrom("\n", "\r\n"),
	lines: fc.array(line, { minLength: 1, maxLength: 25, size: "max" }),
});

test.each(["default", "extractive"])(
	"%s shows every changed line that was seen, and no line that was not",
	async (preset) => {
		const property = fc.asyncProperty(fc.array(file, { minLength: 1, maxLength: 3 }), async (files) => {
			const workspace = new Workspace();
			try {
				const chat = conversation({ cwd: workspace.cwd }).user("Start.");
				const nameOf = (at: number, number: number) => `value_${at}_${number}_end`;
				const textOf = (at: number, without: string) =>
					files[at].lines
						.flatMap(({ fate, indent, prefix }, number) =>
							fate === without ? [] : indent + prefix + nameOf(at, number),
						)
						.join(files[at].lineEnd);
				workspace.git("init");
				for (const [at, { isTracked }] of files.entries())
					if (isTracked) workspace.write(`${at}.txt`, textOf(at, "added"));
				workspace.git("add", ".");
				workspace.git("commit", "--allow-empty", "--message", "Start");
				for (const [at, { lines }] of files.entries()) {
					workspace.write(`${at}.txt`, textOf(at, "removed"));
					for (const [number, { place, prefix }] of lines.entries()) PLACES[place](chat, prefix + nameOf(at, number));
				}

				const { summary, sections, requests } = await compact(chat, { preset });

				const sent = [summary, ...requests.map(({ text }) => text)].join("\n");
				for (const [at, { lines, isTracked }] of files.entries()) {
					for (const [number, { place, fate }] of lines.entries()) {
						const isChanged = isTracked ? fate !== "unchanged" : fate !== "removed";
						if (place in NOT_SHOWN) expect(sent).not.toContain(nameOf(at, number));
						else if (isChanged) expect(sections.diff).toContain(nameOf(at, number));
					}
				}
			} finally {
				workspace.remove();
			}
		});
		await fc.assert(property, runs(20));
	},
);
