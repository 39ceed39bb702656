import { spawn, spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { presets } from "../../presets/index.ts";
import { type BedOptions, bill, createBed, generateSession, httpError, summaryText } from "../bed/index.ts";
import { BIN, cli, finished, startCli } from "../cli/run-cli.ts";
import { faithful, forgetful, partsOf, reader } from "./models.ts";

async function setUp(options?: BedOptions, tokens = 20_000) {
	const bed = await createBed({ settings: { compaction: { keepRecentTokens: 3000 } }, ...options });
	const session = bed.session().user("Start.").tool("bash", { command: "touch executed" }, "");
	session
		.customMessage("note", "A notice.")
		.bash("touch executed", "")
		.branch(session.lastId as string, "A detour.");
	const file = bed.sessionFile(generateSession({ tokens }, session));
	bed.provider.agent.always(reader);
	const args = ["eval", file, "--model", "loop/main"];
	const evaluate = async (...more: string[]) => {
		const run = await cli(bed, ...args, "--yes", "--json", ...more);
		expect(run.stdout, run.stderr).not.toBe("");
		const report = JSON.parse(run.stdout);
		return { ...run, report, rows: Object.fromEntries(report.results.map((row) => [row.name, row])) };
	};
	return { bed, file, args, evaluate };
}

const scoresOf = (row) => Object.fromEntries(Object.keys(row.scores).map((kind) => [kind, row.scores[kind].score]));

test("a faithful summarizer earns full marks through four compactions, and the kept messages alone earn chance", async () => {
	const { bed, evaluate } = await setUp();
	bed.provider.summary.always(faithful);
	const { code, rows, stderr } = await evaluate();
	expect(code).toBe(0);
	expect(Object.keys(rows)).toEqual(["default", "Pi alone", "no checkpoint"]);
	expect(rows.default.scores.all).toMatchObject({ right: 48, score: 1 });
	expect(rows.default.checkpoints).toHaveLength(4);
	expect(rows["Pi alone"].checkpoints.map(({ writtenBy }) => writtenBy)).toEqual(["pi", "pi", "pi", "pi"]);
	expect(rows["Pi alone"].scores.all.score).toBe(1);
	expect(Object.values(scoresOf(rows["no checkpoint"]))).toEqual([0.5, 0.5, 0.5, 0.5, 0.5]);
	expect(stderr).toContain("default: round 4 of 4");
});

test("with a forgetful summarizer, only what a preset keeps by itself earns more than chance", async () => {
	const { bed, evaluate } = await setUp();
	bed.provider.summary.always(forgetful);
	const { rows } = await evaluate("--preset", "default, instant", "--preset", "default");
	expect(Object.keys(rows)).toEqual(["default", "instant", "Pi alone", "no checkpoint"]);
	expect(scoresOf(rows["Pi alone"])).toMatchObject({ rules: 0.5, files: 1, identifiers: 0.5, work: 0.5 });
	expect(scoresOf(rows.default)).toMatchObject({ rules: 0.5, files: 1, work: 0.5 });
	expect(rows.default.scores.identifiers.right).toBe(2);
	expect(rows.instant.scores.rules.score).toBe(1);
});

test("one forgetful round loses what the rounds before it had kept", async () => {
	const { bed, evaluate } = await setUp();
	bed.provider.summary.always(faithful).queue(faithful, faithful, forgetful);
	const { rows } = await evaluate();
	expect(rows.default.scores.all.score).toBeLessThan(0.8);
	expect(rows.default.scores.all.score).toBeGreaterThan(0.5);
});

test("every preset runs on the named model alone, with nothing executed, changed or taken from the worktree", async () => {
	const { bed, file, evaluate } = await setUp({
		git: true,
		models: [{ provider: "openai", api: "openai-responses" }],
	});
	bed.write("only-on-this-machine.txt", "x");
	const before = readFileSync(file, "utf8");
	const { code, report } = await evaluate("--model", "openai/helper", "--preset", Object.keys(presets).join());
	expect(code).toBe(0);
	expect(report.results).toHaveLength(Object.keys(presets).length + 2);
	expect(new Set(bed.provider.requests.map(({ model }) => model))).toEqual(new Set(["helper"]));
	expect(bed.provider.requests.filter(({ text }) => text.includes("only-on-this-machine"))).toEqual([]);
	expect(bed.provider.requestsOf("agent").flatMap(({ tools }) => tools)).toEqual([]);
	expect(bed.provider.requestsOf("remote-compaction")).toEqual([]);
	expect(existsSync(join(bed.cwd, "executed"))).toBe(false);
	expect(readFileSync(file, "utf8")).toBe(before);
});

test("the estimate is close to what the provider counted, and the reported cost is what it billed", async () => {
	const { bed, evaluate } = await setUp({}, 80_000);
	// 2,000 tokens, as the estimate assumes.
	bed.provider.summary.always(summaryText({ words: 1400 }));
	const { estimate, spent } = (await evaluate()).report;
	const { requests } = bed.provider;
	const counted = requests.reduce((sum, { tokens }) => sum + tokens, 0);
	expect(spent).toEqual({
		requests: requests.length,
		inputTokens: counted,
		cost: expect.closeTo(bill(requests) / 1e6, 6),
	});
	expect(estimate.requests).toBe(requests.length);
	expect(Math.abs(estimate.inputTokens / counted - 1)).toBeLessThan(0.1);
	expect(Math.abs(estimate.cost / spent.cost - 1)).toBeLessThan(0.15);
	expect(estimate.maxCost).toBeGreaterThan(spent.cost);
});

test("a failed compaction, a refused request and an unreadable reply each get no score, and exit 1", async () => {
	const { bed, args } = await setUp();
	bed.provider.summary.queue(summaryText(), httpError(401, "Key revoked"));
	const allButEight = (request) => reader(request).split("\n").slice(8).join("\n");
	bed.provider.agent.queue("I would \x1b[31mrather not.", httpError(400, "Refused"), allButEight);
	const { code, stdout, stderr } = await cli(bed, ...args, "--yes", "--preset", "default,extractive");
	expect(code).toBe(1);
	expect(stdout).toMatch(/default +compaction-failed.*\$0\.0\d+\n/);
	expect(stdout).toMatch(/default: Round 2 of 4: .*Key revoked/);
	expect(stdout).toMatch(/extractive +unreadable/);
	expect(stdout).toContain('"I would rather not."');
	expect(stdout).toMatch(/Pi alone: The questions got no reply: .*Refused/);
	expect(stdout).toMatch(/no checkpoint +4\d%.*\/8 /);
	expect(stderr).toContain("No score for: default, extractive, Pi alone.");
});

test("a plugin that keeps the planted turns in the context gets no score", async () => {
	const plugin = `export default { name: "keep-all", apply(hooks) {
		hooks.collect.tap((span) => ({ ...span, firstKeptEntryId: span.messages.find((m, i) => i > 0 && m.message.role === "user").entryId }));
	} };`;
	const config = { plugins: { "keep-all": { use: "./keep-all.js" } } };
	const { evaluate } = await setUp({ agentFiles: { "keep-all.js": plugin, ".pi-compactionrc.json": config } });
	const { code, rows } = await evaluate("--rounds", "1");
	expect([code, rows.default.status, rows["Pi alone"].status]).toEqual([1, "answers-in-tail", "scored"]);
});

test("each contender gets the same questions, and a context without the turns that were compacted", async () => {
	const { bed, evaluate } = await setUp();
	const { report } = await evaluate("--seed", "7", "--rounds", "2");
	const asked = bed.provider.requestsOf("agent").map(partsOf);
	expect(asked.map(({ questions }) => questions)).toEqual(Array(3).fill(report.questions.map(({ text }) => text)));
	expect(asked.filter(({ context }) => context.includes("Still open"))).toEqual([]);
	expect(report).toMatchObject({ seed: 7, rounds: 2 });
});

test("without consent, or with bad input, nothing is sent", async () => {
	const { bed, file, args } = await setUp();
	const unasked = await cli(bed, ...args);
	expect(unasked).toMatchObject({ code: 2, stdout: "", stderr: expect.stringMatching(/Estimated cost: \$.*--yes/s) });
	expect(JSON.parse((await cli(bed, ...args, "--dry-run", "--yes", "--json")).stdout).estimate.cost).toBeGreaterThan(0);
	for (const [more, code, hint] of [
		[["--preset", "default,instnt"], 2, '"instant"'],
		[["--model", "loop/mian"], 2, "knows no model"],
		[["--rounds", "0"], 2, "whole number"],
		[["--keep-recent", "50k"], 3, "Too little to compact"],
	] as const) {
		expect(await cli(bed, ...args, "--yes", ...more)).toMatchObject({ code, stderr: expect.stringContaining(hint) });
	}
	expect(await cli(bed, "eval", file)).toMatchObject({ code: 2, stderr: expect.stringContaining("--model") });
	expect(bed.provider.requests).toEqual([]);
}, 120_000);

const hasUtilLinuxScript = spawnSync("script", ["--version"]).stdout?.includes("util-linux");

test.skipIf(!hasUtilLinuxScript).for([
	["y\n", 0],
	["\n", 2],
	["\x04", 2],
	["\x03", 130],
] as const)("in a terminal, typing %j at the question exits %i", async ([typed, expected]) => {
	const { bed, args } = await setUp();
	const command = `exec ${[process.execPath, BIN, ...args, "--rounds", "1"].map((word) => `'${word}'`).join(" ")}`;
	const child = spawn("script", ["-qec", command, "/dev/null"], { cwd: bed.cwd, env: bed.env });
	let shown = "";
	child.stdout.on("data", (data) => {
		const wasAsked = shown.includes("[y/N]");
		shown += data;
		if (!wasAsked && shown.includes("[y/N]")) child.stdin.write(typed);
	});
	expect(await new Promise((closed) => child.on("close", closed)), shown).toBe(expected);
	expect(bed.provider.requests.length > 0).toBe(expected === 0);
});

test("Ctrl-C aborts the request and still says what was spent", async () => {
	const { bed, args } = await setUp();
	bed.provider.summary.queue(summaryText(), { hang: true });
	const child = startCli(bed, [...args, "--yes"]);
	const ended = finished(child);
	await bed.provider.waitForRequest("summary", 2);
	child.kill("SIGINT");
	expect(await ended).toMatchObject({ code: 130, stderr: expect.stringMatching(/Spent \$0\.0\d+ for 2 requests/) });
	expect(bed.provider.requests).toHaveLength(2);
});
