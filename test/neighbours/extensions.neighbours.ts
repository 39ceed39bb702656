// Published extensions must behave after our compactions as they do after Pi's own.
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { callTool, hold } from "../bed/index.ts";
import { SETUPS, start } from "./scenario.ts";

describe.each(SETUPS)("$name", (setup) => {
	test("context-mode restores its state at the next prompt, once", async () => {
		// The variable makes it leave out its MCP server.
		const run = await start(setup, "context-mode", { env: { CONTEXT_MODE_BRIDGE_DEPTH: "1" } });
		await run.runAcrossCompaction([callTool("write", { path: "parser.ts", content: "export {};" })]);
		expect(await run.pi.command("/ctx-stats")).toContain("Compactions: 1");

		await run.pi.prompt("Go on.");
		expect(run.lastRequest().lastText).toMatch(/<session_resume .*parser\.ts.*<\/session_resume>/s);
		await run.pi.prompt("And on.");
		expect(run.lastRequest().text).not.toContain("<session_resume");
		run.expectNoComplaints();
	});

	test("rpiv-todo keeps its list", async () => {
		const run = await start(setup, "@juicesharp/rpiv-todo");
		const { checkpoint, results } = await run.runAcrossCompaction(
			[
				callTool("todo", { action: "create", subject: "Write the lexer" }),
				callTool("todo", { action: "create", subject: "Write the parser" }),
				callTool("todo", { action: "update", id: 1, status: "completed" }),
			],
			[callTool("todo", { action: "list" })],
		);
		expect(results[0]).toMatch(/completed.*Write the lexer\n.*pending.*Write the parser/);
		if (setup.reason === "background") expect(checkpoint).toContain("Write the parser");
		run.expectNoComplaints();
	});

	test("pi-processes still lists a running process, and reports its end", async () => {
		const run = await start(setup, "@aliou/pi-processes");
		// It also ends with the project folder, so that a failed test leaves nothing running.
		const command = "while [ -d ../project ] && [ ! -e finished ]; do sleep 0.1; done";
		const { checkpoint, results } = await run.runAcrossCompaction(
			[callTool("process", { action: "start", name: "slow-build", command })],
			[callTool("process", { action: "list", statuses: ["running"] })],
		);
		expect(results[0]).toContain("slow-build");
		if (setup.reason) expect(checkpoint).toContain("slow-build");

		const woken = run.nextRequestWith("slow-build");
		run.bed.write("finished", "");
		expect((await woken).lastText).toMatch(/success.*slow-build|slow-build.*success/s);
		run.expectNoComplaints();
	});

	test("pi-subagents still tracks a background subagent, and delivers its report", async () => {
		const subagent = hold("The lexer has 41 states.");
		const run = await start(setup, "pi-subagents", { subagent });
		const { checkpoint, results } = await run.runAcrossCompaction(
			[callTool("subagent", { agent: "delegate", task: "Count the states.", async: true })],
			[callTool("subagent", { action: "status" })],
		);
		expect(results[0]).toMatch(/running.*delegate/s);
		expect(run.lastRequest().tools).toContain("subagent");
		if (setup.reason) expect(checkpoint).toContain("Count the states.");

		expect((await subagent.request).text).toContain("Count the states.");
		const woken = run.nextRequestWith("41 states");
		subagent.release();
		await woken;
		await run.pi.idle();
		// No turn but the first and the one for the report.
		expect(run.pi.eventsOf("agent_start")).toHaveLength(2);
		run.expectNoComplaints();
	});

	test("pi-mcp-adapter keeps its connection", async () => {
		const counter = { command: process.execPath, args: [join(import.meta.dirname, "counter-server.ts")] };
		const run = await start(setup, "pi-mcp-adapter", { agentFiles: { "mcp.json": { mcpServers: { counter } } } });
		const count = callTool("mcp", { tool: "counter_next", args: {} });
		const { results } = await run.runAcrossCompaction([count], [count]);
		expect(results).toEqual(["Call number 2"]);
		run.expectNoComplaints();
	});
});
