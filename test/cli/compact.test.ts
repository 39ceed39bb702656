import { existsSync, readFileSync, rmSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { presets } from "../../presets/index.ts";
import { type BedOptions, createBed, generateSession, httpError, readEntries, SessionBuilder } from "../bed/index.ts";
import { cli, cliProcess, finished, startCli } from "./run-cli.ts";

const SECRET = `ghp_${"a1B2".repeat(9)}`;

async function setUp(options?: BedOptions, session = new SessionBuilder()) {
	const bed = await createBed(options);
	session.user("Never touch the schema.").tool("bash", { command: "env" }, `GITHUB_TOKEN=${SECRET}`);
	return { bed, file: bed.sessionFile(generateSession({ tokens: 40_000 }, session)) };
}

test.for(Object.keys(presets))("the %s preset compacts a file and leaves it as it was", async (preset) => {
	const { bed, file } = await setUp();
	const before = readFileSync(file, "utf8");
	const run = preset === "default" ? cliProcess : cli;
	const { code, stdout, stderr } = await run(bed, "compact", file, "--preset", preset, "--json");
	expect(code, stderr).toBe(0);
	const result = JSON.parse(stdout);
	expect(result.writtenBy).toBe(preset === "native" ? "pi" : preset);
	expect(result.tokensAfter).toBeLessThan(result.tokensBefore);
	expect(result.cost > 0).toBe(preset !== "extractive");
	expect(stderr).toMatch(/Compacted [\d.]+k → [\d.]+k tokens/);
	expect(bed.provider.requestsOf("agent")).toEqual([]);
	expect(readFileSync(file, "utf8")).toBe(before);
});

test("the sample compacts without a model, an agent directory or its project", async () => {
	const bed = await createBed({ git: true });
	bed.write("not-the-samples.txt", "x");
	rmSync(bed.agentDir, { recursive: true });
	const root = join(import.meta.dirname, "../..");
	const [, , command, sample, ...flags] = JSON.parse(
		readFileSync(join(root, "package.json"), "utf8"),
	).scripts.demo.split(" ");
	const { code, stdout } = await cliProcess(bed, command, join(root, sample), ...flags);
	expect(code).toBe(0);
	expect(stdout).toContain("Never change the column order");
	expect(stdout).toContain("7f3c9a52-1b6e-4d08-9c41-5e2a8d7b0f13");
	expect(stdout).not.toContain("not-the-samples.txt");
	expect(existsSync(bed.agentDir)).toBe(false);
});

test("a session within the kept tokens exits 3, until --keep-recent keeps less", async () => {
	const bed = await createBed({
		settings: { compaction: { modelOverrides: { "loop/main": { keepRecentTokens: 9000 } } } },
	});
	const file = bed.sessionFile(bed.generate({ tokens: 5000 }));
	expect(await cli(bed, "compact", file)).toMatchObject({ code: 3, stdout: "", stderr: expect.stringContaining("9k") });
	expect((await cli(bed, "compact", file, "--keep-recent", "1k", "--instructions", "Mind the cache")).code).toBe(0);
	expect(bed.provider.lastRequest().text).toContain("Mind the cache");
});

test("what a plugin logs stays out of the result", async () => {
	const plugin = '{ name: "chatty", apply: (hooks) => hooks.annotate.tap(() => console.log("Got here")) }';
	const config = `export default { plugins: { chatty: ${plugin} } }`;
	const { bed, file } = await setUp({ agentFiles: { "pi-compaction.config.mjs": config } });
	const { stdout, stderr } = await cliProcess(bed, "compact", file, "--preset", "extractive", "--json");
	expect(JSON.parse(stdout).writtenBy).toBe("extractive");
	expect(stderr).toContain("Got here");
});

describe("--model", () => {
	test("another provider gets a masked transcript, even if the session's has no login", async () => {
		const session = new SessionBuilder({ api: "anthropic-messages", provider: "gone", id: "retired" });
		const { bed, file } = await setUp({}, session);
		const { code, stderr } = await cli(bed, "compact", file, "--model", "loop/main");
		expect(code).toBe(0);
		expect(stderr).toContain("Pi does not know the session's model, gone/retired");
		expect(bed.provider.lastRequest().text).toContain("GITHUB_TOKEN=");
		expect(bed.provider.lastRequest().text).not.toContain(SECRET);
	});

	test("without it, no other model stands in for an unknown one", async () => {
		const { bed, file } = await setUp(
			{},
			new SessionBuilder({ api: "anthropic-messages", provider: "loop", id: "retired" }),
		);
		expect(await cli(bed, "compact", file)).toMatchObject({ code: 1, stderr: expect.stringContaining("--model") });
		expect(bed.provider.requests).toEqual([]);
	});

	test("a failure names the provider's cause, and no other model is tried", async () => {
		const { bed, file } = await setUp();
		bed.provider.summary.always(httpError(500, "The summarizer is down"));
		const { code, stdout, stderr } = await cli(bed, "compact", file, "--model", "other/helper", "--out", "new.jsonl");
		expect({ code, stdout }).toEqual({ code: 1, stdout: "" });
		expect(stderr).toContain("The summarizer is down");
		expect(new Set(bed.provider.requests.map(({ model }) => model))).toEqual(new Set(["helper"]));
		expect(existsSync(join(bed.cwd, "new.jsonl"))).toBe(false);
	});

	test("a misspelt one is refused before anything is sent", async () => {
		const { bed, file } = await setUp();
		const result = await cli(bed, "compact", file, "--model", "other/helpr");
		expect(result).toMatchObject({ code: 2, stderr: expect.stringContaining('Did you mean "other/helper"?') });
		expect(bed.provider.requests).toEqual([]);
	});
});

test("native takes its summarizer from compaction.json, not from the settings, unless --model names one", async () => {
	const { bed, file } = await setUp({
		smartCompaction: { preset: "native", model: "loop/main" },
		agentFiles: { "compaction.json": '{ "model": "other/helper" }' },
	});
	expect((await cli(bed, "compact", file)).code).toBe(0);
	expect(bed.provider.lastRequest().model).toBe("helper");
	const named = await cli(bed, "compact", file, "--model", "loop/main");
	expect(named).toMatchObject({ code: 0, stderr: expect.not.stringContaining("helper") });
	expect(bed.provider.lastRequest().model).toBe("main");
});

test("native buys no server-side compaction, which would not be stored", async () => {
	const bed = await createBed({ api: "openai-responses", model: { provider: "openai" } });
	const file = bed.sessionFile(bed.generate({ tokens: 40_000 }));
	const args = ["compact", file, "--preset", "native", "--json"];
	const plan = JSON.parse((await cli(bed, ...args, "--dry-run")).stdout);
	expect((await cli(bed, ...args, "--out", "new.jsonl")).code).toBe(0);
	expect(bed.provider.requestsOf("remote-compaction")).toEqual([]);
	expect(plan.requests).toHaveLength(bed.provider.requestsOf("pi-summary").length);
});

test.for(["native", "project-state"])("%s follows --model, masked, and --session-model", async (preset) => {
	const { bed, file } = await setUp();
	const args = ["compact", file, "--preset", preset];
	const { code, stderr } = await cli(bed, ...args, "--model", "other/helper");
	expect(code, stderr).toBe(0);
	const sent = bed.provider.requests.map(({ text }) => text).join();
	expect(sent).toContain("GITHUB_TOKEN=");
	expect(sent).not.toContain(SECRET);

	expect((await cli(bed, ...args, "--session-model", "other/helper", "--out", "new.jsonl")).code).toBe(0);
	expect(new Set(bed.provider.requests.map(({ model }) => model))).toEqual(new Set(["helper"]));
	await bed.print("Go on.", { session: join(bed.cwd, "new.jsonl"), extension: false });
	expect(bed.provider.lastRequest("agent").model).toBe("helper");
});

describe("--dry-run", () => {
	test("prints what a real run then sends, and a cost near the real one", async () => {
		const { bed, file } = await setUp();
		const args = ["compact", file, "--model", "other/helper"];
		const plan = JSON.parse((await cli(bed, ...args, "--dry-run", "--json")).stdout);
		const { stdout } = await cli(bed, ...args, "--dry-run");
		expect(bed.provider.requests).toEqual([]);

		await cli(bed, ...args);
		const [sent] = bed.provider.requests;
		expect(plan.requests).toHaveLength(bed.provider.requests.length);
		expect(plan.requests[0]).toMatchObject({ model: "other/helper", maxOutputTokens: sent.maxTokens });
		expect(plan.requests[0].context).toMatchObject({
			systemPrompt: sent.system,
			messages: [{ content: sent.lastText }],
		});
		expect(stdout).toContain(sent.lastText);
		expect(plan.cost / ((sent.tokens + 2000 * 5) / 1e6)).toBeCloseTo(1, 1);
	});

	test.for(Object.keys(presets))("lists as many requests as %s makes", async (preset) => {
		// A small window takes several stretches. Pi's own summarizer cannot split a transcript.
		const { bed, file } = await setUp({
			model: { contextWindow: ["native", "project-state"].includes(preset) ? 100_000 : 16_000, maxTokens: 4000 },
			provider: { contextWindow: 100_000 },
		});
		const args = ["compact", file, "--preset", preset, "--json", "--keep-recent", "2k"];
		const plan = JSON.parse((await cli(bed, ...args, "--dry-run")).stdout);
		expect(bed.provider.requests).toEqual([]);
		expect((await cli(bed, ...args)).code).toBe(0);
		expect(plan.requests).toHaveLength(bed.provider.requests.length);
	});
});

describe("--out", () => {
	test("writes a private file with all history, from which Pi carries on", async () => {
		const { bed, file } = await setUp();
		const out = join(bed.cwd, "new.jsonl");
		await cli(bed, "compact", file, "--preset", "extractive", "--out", out);
		const original = readEntries(file);
		expect(readEntries(out).slice(0, original.length)).toEqual(original);
		const headerOf = (path) => JSON.parse(bed.read(path).split("\n")[0]);
		expect(headerOf(out).parentSession).toBe(file);
		expect(headerOf(out).id).not.toBe(headerOf(file).id);
		expect(statSync(out).mode & 0o077).toBe(0);

		const { exitCode } = await bed.print("Go on.", { session: out, extension: false });
		expect(exitCode).toBe(0);
		expect(bed.provider.lastRequest().messages[0].text).toContain("This checkpoint is extractive");
	});

	test("refuses the input, a link to it and any existing file, before anything is sent", async () => {
		const { bed, file } = await setUp();
		const before = bed.read(file);
		symlinkSync(file, join(bed.cwd, "link"));
		for (const out of [file, "link", bed.write("notes.txt", "mine")]) {
			const result = await cli(bed, "compact", file, "--out", out);
			expect(result).toMatchObject({ code: 2, stderr: expect.stringContaining("already exists") });
		}
		expect([bed.read(file), bed.read("notes.txt"), bed.provider.requests]).toEqual([before, "mine", []]);
	});
});

test("Ctrl-C ends the request, exits 130 and leaves no output file", async () => {
	const { bed, file } = await setUp();
	bed.provider.summary.always({ hang: true });
	const child = startCli(bed, ["compact", file, "--out", "new.jsonl"]);
	const result = finished(child);
	const request = await bed.provider.waitForRequest("summary");
	child.kill("SIGINT");
	expect(await result).toMatchObject({ code: 130, stdout: "", stderr: expect.stringContaining("Interrupted") });
	await request.done;
	expect(existsSync(join(bed.cwd, "new.jsonl"))).toBe(false);
});
