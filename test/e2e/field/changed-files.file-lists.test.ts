// Reported in sting8k/pi-vcc#15.
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { compact, conversation } from "../../../src/testing/index.ts";
import { callTool, createBed } from "../../bed/index.ts";

test("files are listed as changed whatever changed them, committed or not, and the user's own edits are not", async () => {
	const files = { "a.ts": "old\n", "b.ts": "old\n", "c.md": "old\n", "mine.ts": "old\n", "read.ts": "old\n" };
	const bed = await createBed({ git: true, files, settings: { compaction: { keepRecentTokens: 100 } } });
	const pi = await bed.sdk();
	const bash = (command: string) => callTool("bash", { command: `sleep 0.05; ${command}` });
	bed.provider.agent.queue(callTool("read", { path: "a.ts" }), bash("sed -i s/old/new/ [ab].ts; git commit -qam x"));
	bed.provider.agent.queue(callTool("read", { path: "read.ts" }), bash("sed -i s/old/new/ *.md; cat mine.ts"));
	await pi.prompt("Rename it.");
	await sleep(30);
	bed.write("mine.ts", "by the user\n");
	await pi.prompt("More. ".repeat(100));

	const { details } = await pi.compact();
	expect(details.modifiedFiles.toSorted()).toEqual(["a.ts", "b.ts", "c.md"]);
	expect(details.readFiles).toEqual(["read.ts"]);

	bed.write("a.ts", "by the user, later\n");
	await pi.prompt("Still more. ".repeat(100));
	expect((await pi.compact()).details.modifiedFiles).toContain("a.ts");
});

test("so are files that were removed, moved, or changed again after the cut", async () => {
	const files = { "gone.ts": "a\n", "old.ts": "b\n", "twice.ts": "c\n" };
	const bed = await createBed({ git: true, files, settings: { compaction: { keepRecentTokens: 100 } } });
	const pi = await bed.sdk();
	const bash = (command: string) => callTool("bash", { command: `sleep 0.05; ${command}` });
	bed.provider.agent.queue(...Object.keys(files).map((path) => callTool("read", { path })));
	bed.provider.agent.queue(bash("rm gone.ts; git mv old.ts new.ts; sed -i s/c/d/ twice.ts"));
	await pi.prompt("Tidy up.");
	bed.provider.agent.queue(bash("sed -i s/d/e/ twice.ts"));
	await pi.prompt("More. ".repeat(100));

	const { details, summary } = await pi.compact();
	expect(details.modifiedFiles.toSorted()).toEqual(["gone.ts", "new.ts", "old.ts", "twice.ts"]);
	expect(summary).toContain("- old.ts (no longer there)");
});

const PATCH =
	"*** Begin Patch\n*** Update File: a.ts\n*** Move to: b.ts\n@@\n-x\n+y\n*** Add File: c.ts\n+z\n*** End Patch";

test.each([
	["apply_patch", { input: PATCH }, "Success.", ["c.ts", "b.ts", "a.ts"]],
	["quick_edit", { path: "a.ts", edits: [] }, "Done", ["a.ts"]],
	["mcp_fs_writeFile", { filePath: "a.ts", content: "x" }, "", ["a.ts"]],
	["hashline", { path: "a.ts", ops: [] }, "Updated a.ts", ["a.ts"]],
	["multi_edit", { edits: [{ path: "a.ts" }, { path: "b.ts" }] }, "", ["b.ts", "a.ts"]],
	["text_editor", { command: "view", path: "a.ts" }, "1: x", undefined],
	["edit_file", { path: "a.ts", edits: [], dryRun: true }, "", undefined],
	["review", { diff: "--- a/a.ts\n+++ b/a.ts" }, "Looks fine", undefined],
	["lsp_diagnostics", { path: "a.ts" }, "No problems", undefined],
])("without the disk, %s %j is judged by its call and its result", async (name, args, result, changed) => {
	const chat = conversation({ cwd: "/no/such/project" }).user("Go").tool(name, args, result);
	expect((await compact(chat)).details.modifiedFiles).toEqual(changed);
});
