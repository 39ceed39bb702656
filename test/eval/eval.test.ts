import { spawn, spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { presets } from "../../presets/index.ts";
import { type BedOptions, bill, httpError, summaryText } from "../bed/index.ts";
import { CHILD_FLAGS } from "../bed/node-flags.ts";
import { BIN, cli, cliProcess, finished, startCli } from "../cli/run-cli.ts";
import { examiner, faithful, forgetful, question, rowsOf, setUp } from "./models.ts";

async function withProvider(options?: BedOptions) {
	const { bed, file, args: common } = await setUp(options);
	bed.provider.agent.always(examiner);
	const args = [...common, "--model", "loop/main"];
	const evaluate = async (...more: string[]) => {
		const run = await cli(bed, ...args, "--yes", "--json", ...more);
		expect(run.stdout, run.stderr).not.toBe("");
		return { ...run, report: JSON.parse(run.stdout), rows: rowsOf(run.stdout) };
	};
	return { bed, file, args, evaluate };
}

test("a faithful summarizer earns full marks on questions about what every row has compacted", async () => {
	const { bed, evaluate } = await withProvider();
	bed.provider.summary.always(faithful);
	const { code, rows, report } = await evaluate("--preset", "default, instant", "--preset", "default");
	expect(code).toBe(0);
	expect(Object.keys(rows)).toEqual(["Pi alone", "default", "instant"]);
	expect(report.questions.length).toBeGreaterThan(15);
	expect(report.questions.length).toBeLessThan(30);
	for (const { scores, checkpoints, answers } of report.results) {
		expect(scores).toMatchObject({ all: { score: 1 }, detail: { score: 1 }, work: { score: 1 } });
		expect(checkpoints.length).toBeGreaterThan(1);
		expect(answers[0]).toMatchObject({ text: "7001", grade: "right" });
	}
	expect(bed.provider.lastRequest().text).not.toMatch(/Pi alone|instant|default/);
});

test.for(["anthropic-messages", "openai-completions", "openai-responses"] as const)(
	"under default and instant, the cached request goes out, and none of the agent's own: %s",
	async (api) => {
		const { bed, evaluate } = await withProvider({ model: { api } });
		bed.provider.summary.always(faithful);
		const { rows } = await evaluate("--preset", "default,instant");
		const written = [...rows.default.checkpoints, ...rows.instant.checkpoints];
		expect(new Set(written.map(({ writtenBy }) => writtenBy))).toEqual(new Set(["cached conversation"]));
		expect(rows.instant.checkpoints.length).toBeGreaterThan(1);
		const summaries = bed.provider.requestsOf("summary");
		expect(summaries).toHaveLength(written.length);
		expect(summaries.filter(({ tools }) => tools.length === 0)).toEqual([]);
		// The questions on each third, three sets of answers and the grades.
		expect(bed.provider.requestsOf("agent")).toHaveLength(7);
	},
);

test("with a forgetful summarizer, only the row that may look things up scores", async () => {
	const { bed, args } = await withProvider();
	bed.provider.summary.always(forgetful);
	bed.write(
		"q.jsonl",
		`\ufeff${[question(2), question(5, "mine")].map((q) => JSON.stringify(q)).join("\r\n\r\n")}\r\n`,
	);
	const { stdout } = await cli(
		bed,
		...args,
		"--yes",
		"--preset",
		"default,instant",
		"--recall",
		"--questions",
		"q.jsonl",
	);
	expect(stdout).toMatch(/right +detail +mine +compactions/);
	expect(stdout).toMatch(/Pi alone +0% +0\/2/);
	expect(stdout).toMatch(/instant +0% +0\/2/);
	expect(stdout).toMatch(/instant \+ recall +100% +2\/2 +1\/1 +1\/1/);
	expect(stdout).toMatch(/instant \+ recall: 1.00 calls a question, \d+ tokens a lookup/);
	expect(stdout).not.toContain("default + recall");
});

test("every preset runs on the named model alone, with nothing executed, changed or taken from the worktree", async () => {
	const { bed, file, evaluate } = await withProvider({
		git: true,
		models: [{ provider: "openai", api: "openai-responses" }],
	});
	bed.provider.state.always('{"edits": []}');
	bed.write("only-on-this-machine.txt", "x");
	const before = readFileSync(file, "utf8");
	const { code, report, stderr } = await evaluate("--model", "openai/helper", "--preset", Object.keys(presets).join());
	expect(code, stderr).toBe(0);
	expect(report.results).toHaveLength(Object.keys(presets).length + 1);
	expect(new Set(bed.provider.requests.map(({ model }) => model))).toEqual(new Set(["helper"]));
	expect(bed.provider.requests.filter(({ text }) => text.includes("only-on-this-machine"))).toEqual([]);
	expect(bed.provider.requestsOf("remote-compaction")).toEqual([]);
	expect(existsSync(join(bed.cwd, "executed"))).toBe(false);
	expect(readFileSync(file, "utf8")).toBe(before);
}, 120_000);

test("a config in the agent directory applies to the presets, and not to Pi alone", async () => {
	const plugin = `export default { name: "mark", apply(hooks) {
		hooks.annotate.tap((sections) => [...sections, { id: "mark", title: "Mark", body: "From the config.", budget: 99 }]);
	} };`;
	const config = { plugins: { mark: { use: "./mark.js" } } };
	const { evaluate } = await withProvider({ agentFiles: { "mark.js": plugin, ".pi-compactionrc.json": config } });
	const { report } = await evaluate();
	expect(report.results.map(({ checkpoints }) => checkpoints[0].text.includes("From the config."))).toEqual([
		false,
		true,
	]);
});

test("--rounds sets the compactions, the estimate is close, and the reported cost is what was billed", async () => {
	const { bed, file } = await withProvider();
	// 2,000 tokens, as the estimate assumes.
	bed.provider.summary.always(summaryText({ words: 1400 }));
	const { stdout } = await cli(bed, "eval", file, "--model", "loop/main", "--rounds", "2", "--yes", "--json");
	const { estimate, spent, results } = JSON.parse(stdout);
	expect(results[0].checkpoints).toHaveLength(2);
	const { requests } = bed.provider;
	const counted = requests.reduce((sum, { tokens }) => sum + tokens, 0);
	expect(spent).toEqual({
		requests: requests.length,
		inputTokens: counted,
		cost: expect.closeTo(bill(requests) / 1e6, 6),
	});
	expect(Math.abs(estimate.inputTokens / counted - 1)).toBeLessThan(0.1);
	expect(Math.abs(estimate.cost / spent.cost - 1)).toBeLessThan(0.2);
	expect(estimate.maxCost).toBeGreaterThan(spent.cost);
});

test("a failed compaction and an unreadable reply each get no score, and exit 1", async () => {
	const { bed, args } = await withProvider();
	bed.provider.summary.always(({ kind }) => (kind === "summary" ? httpError(401, "Key revoked") : "By Pi."));
	bed.provider.agent.always((request) =>
		request.text.includes("By Pi.") ? "I would \x1b[31mrather not." : examiner(request),
	);
	const { code, stdout, stderr } = await cliProcess(bed, ...args, "--yes", "--preset", "default,extractive");
	expect(code).toBe(1);
	expect(stdout).toMatch(/default +compaction-failed/);
	expect(stdout).toMatch(/default: Compaction 1: .*Key revoked/s);
	expect(stdout).toContain('Pi alone: No answer could be read in "I would rather not."');
	expect(stdout).toMatch(/extractive +\d+%/);
	expect(stderr).toContain("No score for: Pi alone, default.");
});

test("without consent, or with bad input, nothing is sent", async () => {
	const { bed, file, args } = await withProvider();
	const unasked = await cli(bed, ...args);
	expect(unasked).toMatchObject({ code: 2, stdout: "", stderr: expect.stringMatching(/Estimated cost: \$.*--yes/s) });
	expect(JSON.parse((await cli(bed, ...args, "--dry-run", "--yes", "--json")).stdout).estimate.cost).toBeGreaterThan(0);
	bed.write("broken.jsonl", `${JSON.stringify(question(1))}\n\n{"kind": "rule", "question": "Why?"}\n`);
	for (const [more, code, hint] of [
		[["--preset", "default,instnt"], 2, '"instant"'],
		[["--model", "loop/mian"], 2, "knows no model"],
		[["--rounds", "0"], 2, "whole number"],
		[["--questions", "broken.jsonl"], 2, 'broken.jsonl, line 3: "answer" must be'],
		[["--relay", "broken.jsonl"], 2, "--relay needs a folder"],
		[["--context-window", "8k"], 2, "window is too small"],
		[["--context-window", "9000k"], 2, "larger than the model's"],
		[["--context-window", "120k"], 3, "Too little to compact in this window"],
		[["--keep-recent", "100k"], 3, "Too little to compact"],
	] as const) {
		expect(await cli(bed, ...args, "--yes", ...more)).toMatchObject({ code, stderr: expect.stringContaining(hint) });
	}
	expect(await cli(bed, "eval", file)).toMatchObject({ code: 2, stderr: expect.stringContaining("--model") });
	expect(bed.provider.requests).toEqual([]);
}, 180_000);

const hasUtilLinuxScript = spawnSync("script", ["--version"]).stdout?.includes("util-linux");

test.skipIf(!hasUtilLinuxScript).for([
	["y\n", 0],
	["\n", 2],
	["\x04", 2],
	["\x03", 130],
] as const)("in a terminal, typing %j at the question exits %i", async ([typed, expected]) => {
	const { bed, args } = await withProvider();
	const command = `exec ${[process.execPath, ...CHILD_FLAGS, BIN, ...args].map((word) => `'${word}'`).join(" ")}`;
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

test("Ctrl-C aborts the requests and still says what was spent", async () => {
	const { bed, args } = await withProvider();
	bed.provider.summary.always({ hang: true }).queue(summaryText());
	const child = startCli(bed, [...args, "--yes", "--preset", "instant"]);
	const ended = finished(child);
	await bed.provider.waitForRequest(() => true, 3);
	child.kill("SIGINT");
	expect(await ended).toMatchObject({ code: 130, stderr: expect.stringMatching(/Spent \$0\.\d+ for \d requests?/) });
	expect(bed.provider.requests).toHaveLength(3);
});

test("several files are replayed as one session, and scored by the age of each fact", async () => {
	const { bed, file, args } = await withProvider();
	const later = bed.session().user("Look further.");
	for (let gate = 31; gate <= 45; gate++) {
		later.tool(
			"bash",
			{ command: `probe ${gate}` },
			`The code of gate-${gate} is ${7000 + gate}.\n${"normal ".repeat(1500)}`,
		);
	}
	// It keeps the last ten facts that it has seen.
	bed.provider.summary.always(({ text }) =>
		summaryText({
			decisions: text
				.match(/The code of gate-\d+ is \d+\./g)
				.slice(-10)
				.join("\n"),
		}),
	);
	const { stdout, stderr } = await cli(
		bed,
		...args.with(1, file),
		bed.sessionFile(later),
		"--preset",
		"default",
		"--yes",
	);
	expect(bed.provider.requestsOf("summary").at(-1).text, stderr).toContain("gate-31 ");
	expect(stdout).toMatch(/oldest third +middle third +newest third\n.*\n +default +0\/\d+ +\d+\/\d+ +[1-9]\d*\/\d+/);
});
