import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { createBed, SessionBuilder } from "../bed/index.ts";
import { BIN, cli, cliProcess, startCli } from "./run-cli.ts";

test("help goes to stdout, and wrong usage exits 2 with the way out", async () => {
	const bed = await createBed();
	expect(await cliProcess(bed, "--help")).toMatchObject({ code: 0, stdout: expect.stringContaining("inspect") });
	expect(await cliProcess(bed, "compact", "-h")).toMatchObject({
		code: 0,
		stdout: expect.stringContaining("--dry-run"),
	});
	for (const [args, hint] of [
		[[], "Usage:"],
		[["compct"], '"compact"'],
		[["compact"], "Pi has no session for"],
		[["compact", "a.jsonl", "--dryrun"], '"--dry-run"'],
		[["compact", bed.sessionFile(bed.generate({ tokens: 100 })), "--keep-recent", "lots"], "8k"],
		[["inspect", "0badc0de"], "No session has the id"],
		[["inspect", "missing.jsonl"], "no such file"],
	] as const) {
		expect(await cli(bed, ...args)).toEqual({ code: 2, stdout: "", stderr: expect.stringContaining(hint) });
	}
});

test("a session is found as Pi finds it: a project's latest, by id, or by folder", async () => {
	const bed = await createBed();
	const folder = join(bed.agentDir, "sessions", `--${bed.cwd.slice(1).replaceAll("/", "-")}--`);
	mkdirSync(folder, { recursive: true });
	const file = join(folder, "a.jsonl");
	copyFileSync(bed.sessionFile(bed.generate({ tokens: 1000 })), file);
	const { id } = JSON.parse(readFileSync(file, "utf8").split("\n")[0]);
	for (const args of [[], [id.slice(0, 8)], [bed.cwd], [folder]]) {
		expect(await cli(bed, "inspect", ...args)).toMatchObject({ code: 0, stderr: `Session: ${file}\n` });
	}
	// As from an unset shell variable.
	expect(await cli(bed, "inspect", "")).toMatchObject({ code: 2, stdout: "" });
});

test("inspect gives a short checkpoint in whole tokens", async () => {
	const bed = await createBed();
	const file = bed.sessionFile(bed.session().user("Go.").compaction("Ten chars."));
	expect((await cliProcess(bed, "inspect", file)).stdout).toContain("checkpoint of 3 tokens");
});

test("an old Node is told what it needs", () => {
	const pretend = 'data:text/javascript,Object.defineProperty(process.versions,"node",{value:"22.9.0"})';
	const { status, stderr } = spawnSync(process.execPath, ["--import", pretend, BIN, "--help"], { encoding: "utf8" });
	expect({ status, stderr }).toEqual({ status: 1, stderr: expect.stringContaining("needs Node 22.19.0") });
});

test("inspect charts the context and shows each compaction's trace, size, time and cost", async () => {
	const bed = await createBed();
	const session = bed.generate({ tokens: 5000 }).compaction("Pi's own summary");
	const file = bed.sessionFile(
		session.tool("read", { path: "big" }, "x".repeat(100_000)).user("Next").assistant("Done"),
	);
	expect((await cli(bed, "inspect", file)).stdout).toMatch(
		/of 200k\n {2}results: read +\d+× +[\d.]+k +9\d% {2}█{32}\n/,
	);

	await cli(bed, "compact", file, "--keep-recent", "1", "--out", "new.jsonl");
	expect((await cli(bed, "inspect", "new.jsonl")).stdout).not.toContain("ladder");
	const { stdout } = await cli(bed, "inspect", "new.jsonl", "--trace");
	expect(stdout).toMatch(/Compaction 1 · \S+ · pi\n.*4 tokens · time not recorded/);
	expect(stdout).toMatch(/Compaction 2 · \S+ · default · manual.*\n.*k → .* tokens .* m?s · \$0\.0\d+\n/);
	expect(stdout).toMatch(/summarize .*ladder \d/);
});

test("terminal codes in a session reach neither stream, and JSON keeps them escaped", async () => {
	const bed = await createBed();
	const codes = "\x1b]0;title\x07\x1b[2J\x9b31m\u202e\r";
	const session = new SessionBuilder({ api: "anthropic-messages", provider: `p${codes}`, id: "m" });
	session.user(`a${codes}`).tool(`tool${codes}`, { codes }, codes).user("Next").assistant("Done");
	const file = bed.sessionFile(session);
	const compact = ["compact", file, "--keep-recent", "1"];
	for (const args of [
		["inspect", file],
		[...compact, "--preset=extractive"],
		[...compact, "--dry-run", "--model=loop/main"],
	]) {
		const { code, stdout, stderr } = await cli(bed, ...args);
		expect(code).toBe(0);
		expect(stdout + stderr).not.toMatch(/[^\P{Cc}\n\t]|\u202e/u);
	}
	const { stdout } = await cliProcess(bed, "inspect", file, "--json");
	expect(stdout).not.toMatch(/[^\P{Cc}\n]|\u202e/u);
	expect(JSON.parse(stdout).model).toBe(`p${codes}/m`);
});

test("a reader that leaves early causes no error", async () => {
	const bed = await createBed();
	const child = startCli(bed, ["compact", bed.sessionFile(bed.generate({ tokens: 150_000 })), "--dry-run"]);
	child.stdout.destroy();
	const [stderr, [code]] = await Promise.all([text(child.stderr), once(child, "close")]);
	expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
});
