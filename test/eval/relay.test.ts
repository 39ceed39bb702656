import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { type Bed, createBed } from "../bed/index.ts";
import { cli, finished, startCli } from "../cli/run-cli.ts";
import { examiner, faithful, rowsOf, setUp } from "./models.ts";

const answerOf = (request: string) => request.replace(".request.md", ".answer.md");

/** Answers each request that the command names, as a Windows editor would save it, and interrupts it after `most`. */
async function relay(bed: Bed, args: string[], { most = Infinity, delayMs = 0 } = {}) {
	const child = startCli(bed, [...args, "--relay", join(bed.cwd, "relay"), "--json"]);
	const asked: string[] = [];
	createInterface({ input: child.stderr }).on("line", async (line) => {
		const [, request] = /^Waiting for the answer to (.*)/.exec(line) ?? [];
		if (!request) return;
		if (asked.length >= most) return void (child.killed || child.kill("SIGINT"));
		asked.push(request);
		writeFileSync(answerOf(request), "");
		await sleep(delayMs);
		const text = readFileSync(request, "utf8");
		writeFileSync(
			answerOf(request),
			`\ufeff${(examiner({ text }) ?? faithful({ text, lastText: text })).replaceAll("\n", "\r\n")}`,
		);
	});
	return { ...(await finished(child)), asked };
}

test("a relay needs no model and no consent, and a restart asks only for what is missing", async () => {
	const { bed, args: common } = await setUp();
	const args = [...common, "--preset", "default,instant", "--recall"];
	const first = await relay(bed, args, { most: 4 });
	expect(first.code).toBe(130);

	const second = await relay(bed, args);
	expect(second.code, second.stderr).toBe(0);
	expect(second.asked.filter((request) => first.asked.includes(request))).toEqual([]);
	const rows = rowsOf(second.stdout);
	expect(Object.values(rows).map(({ scores }) => scores.all.score)).toEqual([1, 1, 1, 1]);
	expect(rows.instant.checkpoints.at(-1).text).not.toMatch(/[\r\ufeff]/);
	const files = readdirSync(join(bed.cwd, "relay"));
	expect(files).toHaveLength(2 * (first.asked.length + second.asked.length));

	const cached = files.find((file) => /^default\.summary-1\.\w+\.request\.md$/.test(file));
	expect(readFileSync(join(bed.cwd, "relay", cached), "utf8")).toMatch(
		/^=+ SYSTEM.*= USER.*\[tool call call_2\] bash.*= TOOL RESULT call_2.*gate-1 is 7001.*<checkpoint-request>/s,
	);

	const third = await relay(bed, args);
	expect([third.asked, third.stdout]).toEqual([[], second.stdout]);
	expect(bed.provider.requests).toEqual([]);
	expect(existsSync(join(bed.cwd, "executed"))).toBe(false);
}, 120_000);

test("no time limit ends the wait for an answer", async () => {
	const config = { plugins: { "cached-conversation": { options: { attemptTimeoutMs: 1000 } } } };
	const { bed, args } = await setUp({
		settings: { httpIdleTimeoutMs: 1000, compaction: { keepRecentTokens: 3000, reserveTokens: 8000 } },
		agentFiles: { ".pi-compactionrc.json": config },
	});
	const { code, stdout, stderr } = await relay(bed, [...args, "--context-window", "64k"], { delayMs: 1500 });
	expect(code, stderr).toBe(0);
	expect(rowsOf(stdout).default.checkpoints.map(({ writtenBy }) => writtenBy)).toEqual(["cached conversation"]);
});

test("without a model, the examiner has the window of the session too", async () => {
	const bed = await createBed();
	const session = bed.session();
	for (let n = 0; n < 12; n++) session.user(`Part ${n}.`).assistant("word ".repeat(50_000));
	const file = bed.sessionFile(session);
	const args = ["--relay", "relay", "--context-window", "700k", "--preset", "extractive", "--dry-run"];
	const { code, stderr } = await cli(bed, "eval", file, ...args);
	expect(code, stderr).toBe(0);
	expect(stderr).not.toContain("got no score");
}, 120_000);
