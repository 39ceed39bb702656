// What a checkpoint or a notice states is so, or it says what it does not cover.
import { execFileSync } from "node:child_process";
import { chmodSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { callTool, createBed, summaryText } from "../../bed/index.ts";

const small = { settings: { compaction: { keepRecentTokens: 200 } } };
const ending = (session) => session.assistant("Done.").user("Next. ".repeat(200)).assistant("Done.");
const recorded = ({ summary }, id) => new RegExp(`<recorded id="${id}">[\\s\\S]*?</recorded>`).exec(summary)?.[0];

describe("git", () => {
	test("other checkouts are named, with the state of those that the agent worked in", async () => {
		const bed = await createBed({ ...small, git: true, files: { ".gitignore": ".trees\nlib\n", "tax.ts": "19\n" } });
		for (const name of ["vat", "docs", "idle"]) bed.git("worktree", "add", "-b", `feature-${name}`, `.trees/${name}`);
		bed.git("init", "--initial-branch=trunk", "lib");
		bed.provider.agent.queue(
			callTool("write", { path: ".trees/vat/tax.ts", content: "21\n" }),
			callTool("bash", { command: "cd .trees/docs && touch guide.md" }),
			callTool("write", { path: "lib/src/rate.ts", content: "21\n" }),
		);
		const pi = await bed.sdk();
		await pi.prompt("Change the VAT.");
		await pi.prompt("Next. ".repeat(200));
		const record = recorded(await pi.compact(), "git-status");
		expect(record).toMatch(/The worktree is clean\.\nThat is this checkout alone/);
		expect(record).toMatch(/- \.trees\/vat: Branch feature-vat at \w+\. Uncommitted \(1\): tax\.ts/);
		expect(record).toMatch(/- \.trees\/docs: Branch feature-docs at \w+\. Uncommitted \(1\): guide\.md/);
		expect(record).toContain("- lib: Branch trunk, no commit yet. Uncommitted (1): src/rate.ts");
		expect(record).toContain("- .trees/idle: Not checked.");
	});

	test.each([
		["1", "Branch main"],
		["0", "dubious ownership"],
	])("safe.directory in the environment, with GIT_CONFIG_COUNT=%s", async (count, expected) => {
		const bed = await createBed({ ...small, git: true });
		const git = execFileSync("sh", ["-c", "command -v git"], { encoding: "utf8" }).trim();
		// Git's own switch for this test, since only root can give a folder to another user.
		bed.write(bed.agentPath("path/git"), `#!/bin/sh\nGIT_TEST_ASSUME_DIFFERENT_OWNER=1 exec ${git} "$@"\n`);
		chmodSync(bed.agentPath("path/git"), 0o755);
		const PATH = `${join(bed.agentDir, "path")}:${bed.env.PATH}`;
		const env = { PATH, GIT_CONFIG_COUNT: count, GIT_CONFIG_KEY_0: "safe.directory", GIT_CONFIG_VALUE_0: bed.cwd };
		const pi = await bed.sdk({ env, session: ending(bed.session().user("Work.")) });
		expect(recorded(await pi.compact(), "git-status")).toContain(expected);
	});
});

describe.each(["instant", "extractive"])("commands under %s", (preset) => {
	const FAILED = ["1.92 != 1.91\n\nCommand exited with code 1", { isError: true }];
	const summaryOf = async (build) => {
		const bed = await createBed({ ...small, smartCompaction: { preset } });
		return (await (await bed.sdk({ session: ending(build(bed.session().user("Fix it."))) })).compact()).summary;
	};
	const script = (code, command) => (session) => {
		const nestedCalls = { complete: true, calls: [{ id: "n", name: "bash", arguments: { command }, status: "ok" }] };
		return session.tool("bash", { command: "npm test" }, ...FAILED).tool("codemode", { code }, "Ran.", { nestedCalls });
	};

	test("powershell has verdicts too", async () => {
		const summary = await summaryOf((session) =>
			session
				.tool("powershell", { command: ".\\gradlew.bat test" }, ...FAILED)
				.tool("powershell", { command: "npm test" }, "12 passed")
				.tool("powershell", { command: "cargo test | Select-Object -Last 3" }, "1 failed"),
		);
		expect(summary).toContain("gradlew.bat test → failed, exit 1");
		expect(summary).toContain("npm test → ok");
		expect(summary).not.toContain("-Last 3 →");
	});

	test("a script's run replaces an earlier verdict", async () => {
		const summary = await summaryOf(script('await tools.bash({ command: "npm test" })', "npm test"));
		expect(summary).toMatch(/npm test → ok.*Run by a script/);
		expect(summary).not.toContain('Output ends: "nested');
	});

	test("a command that a script put together is not shown, and leaves the verdict in doubt", async () => {
		const summary = await summaryOf(script("await tools.bash({ command })", "KEY=unseen npm test"));
		expect(summary).not.toContain("unseen");
		expect(summary).toMatch(
			preset === "instant" ? /a script has since run commands/ : /which later work may have fixed:\n.*npm test/,
		);
	});
});

describe("tool markup", () => {
	const MARKUP = [
		'<｜DSML｜tool_calls>\n<｜DSML｜invoke name="bash">\n<｜DSML｜parameter name="command">CALL</｜DSML｜parameter>\n</｜DSML｜invoke>\n</｜DSML｜tool_calls>',
		"<tool_call>\n<function=write>\n<parameter=content>\n# CALL\n</parameter>\n</function>\n</tool_call>",
		'<function_calls>\n<invoke name="CALL">\n</invoke>\n</function_calls>',
		'<minimax:tool_call>\n<invoke name="CALL">',
		"<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>CALL<｜tool▁sep｜>{}<｜tool▁call▁end｜><｜tool▁calls▁end｜>",
		"<|tool_calls_section_begin|><|tool_call_begin|>functions.CALL:0<|tool_call_end|><|tool_calls_section_end|>",
		'[TOOL_CALLS]CALL[ARGS]{"path":"a"}',
		"<|channel|>commentary to=functions.CALL<|message|>{}<|call|>",
	];
	const MENTIONS =
		"The parser drops <tool_call> tags.\n<tool_call> is its only input:\n```\n<tool_call>\n</tool_call>\n```";

	test.each(MARKUP)("is removed, and a mention of it stays: %j", async (markup) => {
		const bed = await createBed({ ...small, api: "openai-completions", smartCompaction: { preset: "instant" } });
		const sections = summaryText({ decisions: MENTIONS, resume: "Run the tests." });
		bed.provider.summary.queue(`${sections}${markup}\n\n<log>\nParser work\n</log>\n\n${markup}`);
		const { summary } = await (await bed.sdk({ session: ending(bed.session().user("Work.")) })).compact();
		expect(summary).toContain(sections);
		expect(summary).toContain("Parser work");
		expect(summary).not.toContain("CALL");
	});

	test("costs none of the text around it", async () => {
		const bed = await createBed(small);
		const progress = "Started.\n<tool_call>CALL</tool_call>\nThe parser is done.";
		const errors = "This tag is never closed:\n<tool_call>\nSo the parser waits.";
		bed.provider.summary.queue(summaryText({ progress, errors }));
		const { summary } = await (await bed.sdk({ session: ending(bed.session().user("Work.")) })).compact();
		expect(summary).toContain("Started.\nThe parser is done.");
		expect(summary).toContain(errors);
	});
});
