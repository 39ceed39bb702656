import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { forEachLine, parseLine, projectFiles } from "../../../src/session/project-files.ts";

function folder(files) {
	const directory = mkdtempSync(join(tmpdir(), "project-files-"));
	onTestFinished(() => rmSync(directory, { recursive: true }));
	for (const [name, text] of Object.entries(files)) writeFileSync(join(directory, name), text);
	return directory;
}

const header = (id, cwd, day) => JSON.stringify({ type: "session", id, cwd, timestamp: `2026-01-0${day}T00:00:00Z` });

test("lists the sessions of one project, oldest first", async () => {
	const directory = folder({
		"a.jsonl": `${header("late", "/a/b", 3)}\n`,
		"b.jsonl": `\uFEFF\r\n${header("early", "/a/b/", 1)}\r\n`,
		"c.jsonl": `${header("foreign", "/a-b", 2)}\n`,
		"d.jsonl": "",
		"e.jsonl": "not a session\n",
	});
	mkdirSync(join(directory, "f.jsonl"));
	expect((await projectFiles("/a/b", directory)).map(({ header }) => header.id)).toEqual(["early", "late"]);
	expect(await projectFiles("/a/b", join(directory, "missing"))).toEqual([]);
});

test("reads lines of any length, with any ending", async () => {
	const values = ["a\u2028b", "é".repeat(3_000_000), ...Array.from({ length: 3000 }, (_, n) => "字".repeat(n % 700))];
	const directory = folder({ s: `${values.map((value) => JSON.stringify(value)).join("\r\n\n")}\n{"cut` });
	const read = [];
	await forEachLine(join(directory, "s"), (line) => read.push(parseLine(line)));
	expect(read).toEqual([...values, undefined]);
});
