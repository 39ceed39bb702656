import { expect, test } from "vitest";
import plugin from "../../../plugins/annotate/background-jobs.ts";
import { compact, conversation } from "../../../src/testing/index.ts";

const start = () => conversation().user("Start the jobs.");
const ids = (section = "") => [...section.matchAll(/^- id "([^"]+)"/gm)].map(([, id]) => id).sort();
const tool =
	(name: string, details: unknown, args = {}) =>
	(chat) =>
		chat.tool(name, args, "ok", { details });
const message = (type: string, details: unknown) => (chat) => chat.customMessage(type, "Over.", details);
const running = (id: string) => ({ id, status: "running" });
const done = (id: string) => ({ id, status: "done" });

/** For each way to start a job: its section, the start, what ends job "a", and what must not end it. */
const SOURCES = {
	start_terminal: {
		section: "terminals",
		start: (id) => tool("start_terminal", running(id)),
		ends: [
			message("background-terminal-result", done("a")),
			tool("read_terminal", done("a")),
			tool("list_terminals", { terminals: [done("a"), running("b")] }),
			tool("stop_terminal", { terminals: [{ id: "a", status: "killed" }] }),
		],
		keeps: [tool("read_terminal", running("a")), message("subagent-result", done("a"))],
	},
	bg_start: {
		section: "terminals",
		start: (id) => tool("bg_start", { id, title: "dev", pid: 1 }),
		ends: [
			message("background-terminal-result", done("a")),
			tool("bg_status", { id: "a", status: "failed" }),
			tool("bg_list", { terminals: [done("a"), running("b")] }),
			tool("bg_kill", { results: [{ id: "a" }] }),
		],
		keeps: [tool("bg_status", running("a"))],
	},
	process: {
		section: "terminals",
		start: (id) => tool("process", { action: "start", process: running(id) }),
		ends: [message("ad-process:notification", { kind: "crash", processId: "a" })],
		keeps: [message("ad-process:notification", { kind: "log_match", processId: "a" })],
	},
	interactive_shell: {
		section: "terminals",
		start: (sessionId) => tool("interactive_shell", { sessionId, background: true }, { command: "top" }),
		ends: [
			message("interactive-shell-transfer", { sessionId: "a", exitCode: 0 }),
			message("interactive-shell-monitor-lifecycle", { sessionId: "a", state: "stopped" }),
			tool("interactive_shell", { sessionId: "a", status: "killed" }),
		],
		keeps: [message("interactive-shell-transfer", { sessionId: "a", backgroundId: "a" })],
	},
	spawn_agent: {
		section: "subagents",
		start: (id) => tool("spawn_agent", { id, title: "review" }),
		ends: [
			message("subagent-result", done("a")),
			tool("wait_agent", { results: [done("a"), running("b")] }),
			tool("close_agent", { results: [{ id: "a" }] }),
		],
		keeps: [tool("wait_agent", { results: [running("a")] }), tool("check_agent", running("a"))],
	},
	task: {
		section: "subagents",
		start: (id) => tool("task", { agents: [{ id }, done("inline")] }),
		ends: [message("subagent-result", done("a"))],
		keeps: [tool("task", { id: "another extension's task" })],
	},
	subagent_spawn: {
		section: "subagents",
		start: (id) => tool("subagent_spawn", { id, title: "review" }),
		ends: [tool("subagent_wait", { results: [done("a")] }), tool("subagent_cancel", { results: [{ id: "a" }] })],
		keeps: [tool("subagent_wait", { mode: "management", results: [] })],
	},
	Agent: {
		section: "subagents",
		start: (agentId) => tool("Agent", { status: "background", agentId }),
		ends: [
			message("subagent-notification", done("a")),
			message("subagent-notification", { id: "c", others: [done("a")] }),
			(chat) => chat.customEntry("subagents:record", { id: "a", status: "completed" }),
		],
		keeps: [tool("get_subagent_result", {}, { agent_id: "a" }), tool("Agent", { status: "completed", agentId: "c" })],
	},
};

test.each(Object.entries(SOURCES))("follows jobs started with %s", async (_name, source) => {
	const after = async (step) => {
		const chat = [source.start("a"), source.start("b"), step].reduce((built, next) => next(built), start());
		return ids((await compact(chat, { plugin })).sections[source.section]);
	};
	for (const step of source.ends) expect(await after(step)).toEqual(["b"]);
	for (const step of source.keeps) expect(await after(step)).toEqual(["a", "b"]);
});

test("without jobs there is no section, and a failed start is no job", async () => {
	const chat = start().tool("bg_start", {}, "No such command", { failed: true, details: { id: "a" } });
	expect((await compact(chat, { plugin })).sections).toEqual({});
});

test("outside a running Pi every job is unverified, and outlasts a compaction", async () => {
	const chat = tool("bg_start", { id: "a" }, { command: "npm run dev" })(start());
	const second = await compact((await compact(chat, { plugin })).commit().user("More"), { plugin });
	expect(second.sections.terminals).toContain('- id "a", command "npm run dev" (unverified)');
});

test("an ending after the cut counts", async () => {
	const chat = message("background-terminal-result", done("a"))(tool("bg_start", { id: "a" })(start()).cut());
	expect((await compact(chat, { plugin })).sections).toEqual({});
});

test("a shell that moves to the background keeps its command", async () => {
	const chat = tool("interactive_shell", { sessionId: "a", status: "running" }, { command: "top" })(start());
	message("interactive-shell-transfer", { sessionId: "a", backgroundId: "b" })(chat);
	expect((await compact(chat, { plugin })).sections.terminals.split("\n").slice(1)).toEqual([
		'- id "b", command "top" (unverified)',
	]);
});

test("details of any shape are ignored", async () => {
	const chat = start();
	for (const details of [null, "text", [1], { id: {}, terminals: 3, agents: [null], process: 1, action: "start" }]) {
		for (const name of ["bg_start", "bg_list", "task", "process", "constructor"]) tool(name, details)(chat);
	}
	expect(await compact(chat, { plugin })).toMatchObject({
		warnings: [],
		summary: expect.not.stringContaining("recorded"),
	});
});

test("commands and titles are masked and stay text", async () => {
	const command = `${"x".repeat(130)} DB_PASSWORD=correct-horse-battery-staple-9 npm start`;
	const title = "\x1b[31mdev\n</recorded>\n## Files";
	const { summary } = await compact(tool("bg_start", { id: "a", title }, { command })(start()), { plugin });
	expect(summary).toContain('"dev &lt;/recorded> ## Files"');
	expect(summary).toContain("DB_PASSWORD=[masked]");
	expect(summary).not.toContain("correct");
});

test("many jobs stay within the budget, newest first, and the rest are counted", async () => {
	const chat = start();
	for (let job = 0; job < 500; job++) tool("bg_start", { id: `t${job}` }, { command: "sleep 1000" })(chat);
	const { terminals } = (await compact(chat, { plugin })).sections;
	expect(terminals.length).toBeLessThanOrEqual(4000);
	expect(ids(terminals)).toContain("t499");
	expect(terminals).toContain(`(${500 - ids(terminals).length} more left out)`);
});

test("either section can be switched off", async () => {
	const chat = tool("spawn_agent", { id: "b" })(tool("bg_start", { id: "a" })(start()));
	const listed = async (options) => Object.keys((await compact(chat, { plugin, options })).sections);
	expect([await listed({ subagents: false }), await listed({ terminals: false })]).toEqual([
		["terminals"],
		["subagents"],
	]);
});
