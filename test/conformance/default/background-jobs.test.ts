import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { Type } from "typebox";
import { describe, expect, onTestFinished, test } from "vitest";
import { callTool, createBed } from "../../bed/index.ts";

const QUERY = "pi-compaction:background-jobs";
const TOOLS = ["bg_start", "subagent_spawn", "subagent_wait", "subagent_list", "subagent", "Agent", "process"];

/** A Pi with a stand-in extension whose tools return the details that they are called with. */
async function start(history = (session) => session, timeoutMs = 60_000) {
	const agentFiles = { ".pi-compactionrc.json": { plugins: { "background-jobs": { options: { timeoutMs } } } } };
	const bed = await createBed({ agentFiles, settings: { compaction: { keepRecentTokens: 200 } } });
	let api: ExtensionAPI;
	const standIn = (pi: ExtensionAPI) => {
		api = pi;
		for (const name of TOOLS) {
			const execute = async (_id, { details, emits }) => {
				if (emits) pi.events.emit(...emits);
				return { content: [{ type: "text", text: "ok" }], details };
			};
			pi.registerTool({ name, label: name, description: name, parameters: Type.Object({}), execute });
		}
	};
	let pi = await bed.sdk({ ui: true, inline: [standIn], session: history(bed.generate({ tokens: 3000 })) });
	return {
		bed,
		pi: () => pi,
		api: () => api,
		async restart() {
			pi = await pi.restart();
		},
		async call(name: string, details: object, args = {}) {
			bed.provider.agent.queue(callTool(name, { details, ...args }));
			await pi.prompt("Next.");
		},
		/** Compacts, and gives the rows of both sections. */
		async compact() {
			await pi.prompt("Filler. ".repeat(200));
			const { summary, details } = await pi.compact();
			const rows = (id: string) => {
				const section = details.layout.sections.find((candidate) => candidate.id === id);
				return section ? summary.slice(...section.at).match(/^- .*/gm) : [];
			};
			return { summary, terminals: rows("terminals"), subagents: rows("subagents") };
		},
	};
}

function setGlobal(key: string | symbol, value: unknown) {
	Reflect.set(globalThis, key, value);
	onTestFinished(() => void Reflect.deleteProperty(globalThis, key));
}

describe("jobs that the session has seen", () => {
	test("the next request lists the terminals and subagents, with a note on each", async () => {
		const { bed, pi, call, compact } = await start();
		await call("bg_start", { id: "bt-1", title: "dev" }, { command: "npm run dev" });
		await call("subagent_spawn", { id: "sa-1", title: "Review the parser" });
		await compact();
		await pi().prompt("Go on.");
		const { text } = bed.provider.lastRequest("agent");
		expect(text).toContain('second copy of these.\n- id "bt-1", "dev", command "npm run dev"\n');
		expect(text).toContain('Do not poll, relaunch or duplicate them.\n- id "sa-1", "Review the parser"\n');
	});

	// anthropics/claude-code#90036
	test("of two subagents, the one that a wait tool collected is not listed", async () => {
		const { call, compact } = await start();
		await call("subagent_spawn", { id: "sa-1" });
		await call("subagent_spawn", { id: "sa-2" });
		await call("subagent_wait", { results: [{ id: "sa-1", status: "done" }] });
		expect((await compact()).subagents).toEqual(['- id "sa-2"']);
	});

	test("a finished subagent is listed until its report arrives", async () => {
		const { api, call, compact } = await start();
		await call("subagent_spawn", { id: "sa-1" });
		await call("subagent_spawn", { id: "sa-2" });
		await call("subagent_list", { subagents: ["sa-1", "sa-2"].map((id) => ({ id, status: "done" })) });
		api().sendMessage({ customType: "subagent-result", content: "Fine.", display: true, details: { id: "sa-1" } });
		expect((await compact()).subagents).toEqual(['- id "sa-2" (finished; its report is still to come)']);
	});

	test("a restart makes a job unverified, a change of preset does not, and a reused id is a new job", async () => {
		const { pi, call, compact, restart } = await start();
		await call("bg_start", { id: "bt-1", title: "old" });
		await call("bg_start", { id: "bt-2" });
		await restart();
		await call("bg_start", { id: "bt-1" }, { command: "new" });
		await pi().command("/smart-compaction preset default");
		expect((await compact()).terminals).toEqual(['- id "bt-1", command "new"', '- id "bt-2" (unverified)']);
	});

	test("events start and end jobs, also one that ends before its tool returns", async () => {
		const { api, call, compact } = await start();
		api().events.emit("processes:started", { id: "p1", command: "vite", status: "running" });
		const process = { id: "p2", status: "running" };
		await call("process", { action: "start", process }, { emits: ["processes:ended", { id: "p2" }] });
		expect((await compact()).terminals).toEqual(['- id "p1", command "vite"']);
	});
});

describe("extensions that can be asked", () => {
	const earlier =
		(name: string, ...all: object[]) =>
		(session) =>
			all.reduce((built, details) => built.tool(name, {}, "ok", { details }), session);

	test("pi-processes' list replaces the history", async () => {
		const { api, compact } = await start(earlier("process", { action: "start", process: { id: "old" } }));
		const records = [
			{ id: "p1", name: "web", status: "running" },
			{ id: "p2", status: "exited" },
		];
		api().events.on("processes:request:list", ({ reply }) => reply(records));
		expect((await compact()).terminals).toEqual(['- id "p1", "web"']);
	});

	test("the global getters replace the history", async () => {
		const { compact } = await start(earlier("start_terminal", { id: "term-9", status: "running" }));
		setGlobal("__pi_get_active_terminals", () => ["term-1: vite"]);
		setGlobal("__pi_get_running_subagents", () => ["sa-1: review"]);
		expect(await compact()).toMatchObject({ terminals: ['- "term-1: vite"'], subagents: ['- "sa-1: review"'] });
	});

	test("a subagent manager confirms the jobs that it has a record of", async () => {
		const { compact } = await start(
			earlier("Agent", ...["a", "b"].map((agentId) => ({ status: "background", agentId }))),
		);
		setGlobal(Symbol.for("pi-subagents:manager"), {
			getRecord: (id) => (id === "a" ? { status: "queued" } : undefined),
		});
		expect((await compact()).subagents).toEqual(['- id "a"']);
	});

	test("pi-subagents' status files and fleet count decide, and its notice collects finished runs", async () => {
		const { bed, api, call, compact, restart } = await start();
		for (const id of ["a", "b"])
			await call("subagent", { asyncId: id, asyncDir: `${bed.cwd}/${id}` }, { task: "Scan" });
		bed.write("a/status.json", { state: "running" });
		bed.write("b/status.json", { state: "complete" });
		await restart();
		expect((await compact()).subagents).toEqual(['- id "a", "Scan" (unverified)']);

		api().events.on("subagents:rpc:v1:request", ({ requestId }) => {
			const reply = { data: { fleet: { entries: [], totalActive: 1 } } };
			queueMicrotask(() => api().events.emit(`subagents:rpc:v1:reply:${requestId}`, reply));
		});
		expect((await compact()).subagents).toEqual(['- id "a", "Scan"']);

		api().events.emit("subagent:async-complete", { runId: "a" });
		api().sendMessage({ customType: "subagent-notify", content: "Scanned.", display: true });
		expect((await compact()).subagents).toEqual([]);
	});
});

describe("jobs that an extension reports itself", () => {
	test("they are listed, whatever other sources do", async () => {
		const { api, pi, compact } = await start(
			(session) => session.tool("start_terminal", {}, "ok", { details: { id: "term-1", status: "running" } }),
			50,
		);
		setGlobal("__pi_get_active_terminals", () => {
			throw new Error("broken getter");
		});
		api().events.on(QUERY, ({ report }) => {
			report("silent", new Promise(() => {}));
			report("rejecting", Promise.reject(new Error("no daemon")));
			report("confused", [{ kind: "cron" }]);
			report("tunnels", [{ kind: "terminal", id: "t", command: "ssh -N db" }]);
			report("crew", Promise.resolve([{ kind: "subagent", title: "Audit" }]));
		});
		expect(await compact()).toMatchObject({
			terminals: ['- id "t", command "ssh -N db"', '- id "term-1" (unverified)'],
			subagents: ['- "Audit"'],
		});
		for (const warning of [/silent.*no answer/, /rejecting.*no daemon/, /confused.*kind/, /broken getter/]) {
			await pi().waitForNotification(warning);
		}
	});
});
