import { execFileSync } from "node:child_process";
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { describe, expect, test } from "vitest";
import afterCommit from "../../docs/examples/after-commit.ts";
import { compact, conversation, sixSections, withLiveSession } from "../../src/testing/index.ts";
import { EXAMPLES, installExample, ROOT } from "./examples.ts";
import { scratch } from "./scratch.ts";

// What a release's manual showed has to keep working.
describe.each([
	["today", EXAMPLES],
	["0.1.0", join(ROOT, "test/formats/fixtures/0.1.0/examples")],
])("the examples of %s", (_release, examples) => {
	test("ticket-ids keeps a ticket that the model dropped", async () => {
		const chat = conversation({ cwd: scratch().cwd }).user("Fix SHOP-12, not OTHER-3");
		const plugins = { tickets: { use: join(examples, "ticket-ids.ts"), options: { projects: ["SHOP"] } } };
		const { sections } = await compact(chat, { config: { plugins } });
		expect(sections["retained-identifiers"]).toBe("- SHOP-12");
	});

	test("last-lines replaces the excerpt stage", async () => {
		const chat = conversation({ cwd: scratch().cwd })
			.user("Build")
			.tool("bash", { command: "make" }, "one\ntwo\nthree\n");
		const plugins = { excerpt: { use: join(examples, "last-lines.ts"), options: { lines: 2 } } };
		const { items } = await compact(chat, { config: { plugins } });
		expect(items.at(-1).text).toBe("two\nthree");
	});

	test("team-preset works once it is packed and installed", async () => {
		const { cwd } = scratch({ "project/HANDOVER.md": "Ask before deploying." });
		installExample("team-preset", cwd, examples);
		const { summary, requests } = await compact(conversation({ cwd }).user("Fix SHOP-12"), {
			config: { extends: "pi-compaction-preset-team" },
			replies: [sixSections("TBD"), sixSections()],
		});
		expect(requests).toHaveLength(2);
		expect(summary).toMatch(/SHOP-12.*## Handover\nAsk before deploying\./s);
	});

	test("failed-commands passes its own test, under Node's test runner", () => {
		const reexport = (path) => `export * from "${pathToFileURL(join(ROOT, path))}";`;
		const installed = "project/node_modules/pi-compaction-pipeline";
		const { cwd } = scratch({
			[`${installed}/package.json`]: { type: "module", exports: { ".": "./index.js", "./testing": "./testing.js" } },
			[`${installed}/index.js`]: reexport("src/index.ts"),
			[`${installed}/testing.js`]: reexport("src/testing/index.ts"),
		});
		cpSync(join(examples, "failed-commands"), cwd, { recursive: true });
		const report = execFileSync(process.execPath, ["--test", "--test-reporter=tap"], { cwd, encoding: "utf8" });
		expect(report).toContain("# pass 1\n# fail 0");
	});
});

test.each(["index.js", "index.test.js"])("the guide shows failed-commands/%s as it is", (name) => {
	const source = readFileSync(join(EXAMPLES, "failed-commands", name), "utf8");
	expect(readFileSync(join(ROOT, "docs/writing-a-plugin.md"), "utf8")).toContain(source);
});

test("after-commit compacts after a commit that succeeded", async () => {
	const bash = ({ command }) => {
		if (command.includes("--amend")) throw new Error("Nothing to amend");
		return "1 file changed";
	};
	const piSettings = { compaction: { keepRecentTokens: 100 } };
	const chat = conversation().user("Port it.").assistant("word ".repeat(2000));
	const setup = { plugin: afterCommit, options: { minTokens: 1000 }, tools: { bash }, piSettings };
	await withLiveSession(chat, setup, async (pi) => {
		const run = (command) => pi.prompt("Commit. ".repeat(60), { toolCall: { name: "bash", arguments: { command } } });
		await run("git commit --amend");
		expect(pi.compactions()).toHaveLength(0);
		await run("git commit -m Port");
		expect(pi.compactions()).toHaveLength(1);
	});
});
