import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import plugin from "../../../plugins/annotate/file-sections.ts";
import { compact, conversation } from "../../../src/testing/index.ts";
import { scratch } from "../../config/scratch.ts";

const run = (cwd, options) => compact(conversation({ cwd }).user("Hello"), { plugin, options });

test("appends files in order, the same with a BOM and CRLF", async () => {
	const { cwd, root } = scratch({ "project/NOTES.md": "\ufeffone\r\ntwo\r\n", "rules.txt": "Be kind." });
	const { summary } = await run(cwd, {
		files: [{ path: "NOTES.md" }, { path: join(root, "rules.txt"), title: "Rules" }],
	});
	expect(summary).toMatch(/## NOTES\.md\none\ntwo\n.*## Rules\nBe kind\./s);
});

test.each(["x", "é😀", "\r\nline"])("a long file of %j is cut, and says so", async (unit) => {
	const { cwd } = scratch({ "project/big.md": unit.repeat(500_000) });
	const body = (await run(cwd, { files: [{ path: "big.md" }], maxChars: 500 })).sections["file-big.md"];
	expect(body.length).toBeLessThanOrEqual(500);
	expect(body).toMatch(/the rest of the file is left out …]$/);
	expect(body).not.toContain("\ufffd");
});

test("a file that cannot be used costs only its own section, with a warning", async () => {
	const { cwd, root } = scratch({
		"project/good.md": "fine",
		"project/latin.md": Buffer.from("café au lait", "latin1"),
		"project/folder/a": "",
		"private.txt": "not for the model",
	});
	symlinkSync(join(root, "private.txt"), join(cwd, "link.md"));
	const paths = ["missing.md", "latin.md", "folder", "link.md", "good.md"];
	const files = [...paths.map((path) => ({ path })), { path: "maybe.md", optional: true }];
	const { sections, warnings } = await run(cwd, { files });
	expect(sections).toEqual({ "file-good.md": "fine" });
	expect(warnings).toEqual(
		[/^missing\.md .*ENOENT/, /^latin\.md .*utf-8/i, /^folder .*not a regular file/, /^link\.md .*outside/].map(
			(pattern) => expect.stringMatching(pattern),
		),
	);
});
