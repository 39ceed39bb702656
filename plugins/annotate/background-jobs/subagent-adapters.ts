/** The extensions that run subagents in the background. A subagent counts until its report has reached the agent. */
import { randomUUID } from "node:crypto";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import type { EventBus } from "@earendil-works/pi-coding-agent";
import { type Fields, fieldsOf } from "../../../src/kit/index.ts";
import {
	type Adapter,
	EVERY_JOB,
	each,
	gone,
	type Job,
	linesFrom,
	listOf,
	type Reader,
	type Sighting,
	started,
	stringOf,
} from "./job.ts";

const ACTIVE = new Set<unknown>(["queued", "running"]);
const REPLY_TIMEOUT_MS = 300;

function statusOr(ended: Sighting["state"]): Reader {
	return ({ id, status, title }) =>
		stringOf(status)
			? [{ id: stringOf(id), title: stringOf(title), state: ACTIVE.has(status) ? "running" : ended }]
			: [];
}

/** A list or a check only looks. A wait hands over the report, unless it timed out first. */
const looked = statusOr("finished");
const waited = statusOr("gone");
const finished: Reader = ({ id }) => [{ id: stringOf(id), state: "finished" }];

const shariq: Adapter = {
	name: "shariq-pi-extensions",
	kind: "subagent",
	tools: {
		spawn_agent: started,
		task: each("agents", (agent) => [...started(agent, {}), ...waited(agent, {})]),
		wait_agent: each("results", waited),
		close_agent: each("results", gone),
		check_agent: looked,
		list_agents: each("subagents", looked),
	},
	messages: { "subagent-result": gone },
	ask: (known) => linesFrom("__pi_get_running_subagents", "subagent")?.concat(known.filter((job) => job.finished)),
};

const myPiSetup: Adapter = {
	name: "my-pi-setup",
	kind: "subagent",
	tools: {
		subagent_spawn: started,
		subagent_wait: each("results", waited),
		subagent_cancel: each("results", gone),
		subagent_check: looked,
		subagent_list: each("subagents", looked),
	},
	messages: { "subagent-result": gone },
};

function asyncRun(id: unknown, { agent, asyncDir }: Fields, args: Fields): Sighting[] {
	const title = [args.agent ?? agent, args.task].map(stringOf).filter(Boolean).join(": ");
	return [{ id: stringOf(id), state: "started", title: title || undefined, directory: stringOf(asyncDir) }];
}

/** A file that is missing or half written says nothing. One that says "running" may have outlived its process. */
async function hasEnded({ directory }: Job, signal: AbortSignal): Promise<boolean> {
	if (!directory) return false;
	try {
		const status = await readFile(join(directory, "status.json"), { encoding: "utf8", signal });
		const { state } = fieldsOf(JSON.parse(status));
		return typeof state === "string" && !ACTIVE.has(state);
	} catch {
		return false;
	}
}

/** How many runs the extension counts as active. Nothing if it has not answered when `signal` aborts. */
function activeRuns(events: EventBus, signal: AbortSignal): Promise<unknown> {
	const requestId = randomUUID();
	const { promise, resolve } = Promise.withResolvers<unknown>();
	const stopListening = events.on(`subagents:rpc:v1:reply:${requestId}`, (reply) =>
		resolve(fieldsOf(fieldsOf(fieldsOf(reply).data).fleet).totalActive),
	);
	signal.addEventListener("abort", () => resolve(undefined));
	events.emit("subagents:rpc:v1:request", { version: 1, requestId, method: "status" });
	return promise.finally(stopListening);
}

const nicobailon: Adapter = {
	name: "nicobailon/pi-subagents",
	kind: "subagent",
	tools: { subagent: (data, args) => (data.asyncId ? asyncRun(data.asyncId, data, args) : []) },
	// This message names no run, and may cover several.
	messages: { "subagent-notify": () => [{ id: EVERY_JOB, state: "collected" }] },
	events: {
		"subagent:async-started": (data) => asyncRun(data.id, data, {}),
		"subagent:async-complete": ({ runId }) => finished({ id: runId }, {}),
	},
	async ask(known, events, signal) {
		const ended = await Promise.all(known.map(async (job) => !job.finished && (await hasEnded(job, signal))));
		const jobs = known.filter((_job, index) => !ended[index]);
		const running = jobs.filter((job) => !job.finished).length;
		// Without a job to ask about, the extension may not be installed, and its silence would delay every compaction.
		const active = events && running > 0 ? await activeRuns(events, AbortSignal.timeout(REPLY_TIMEOUT_MS)) : undefined;
		if (active === 0) return jobs.filter((job) => job.finished);
		return typeof active === "number" && active >= running ? jobs.map((job) => ({ ...job, unverified: false })) : jobs;
	},
};

const tintinweb: Adapter = {
	name: "tintinweb/pi-subagents",
	kind: "subagent",
	tools: {
		Agent: (data, args) => (data.status === "background" ? started({ id: data.agentId }, args) : []),
		get_subagent_result: (data, args) => [{ id: stringOf(data.agentId ?? args.agent_id), state: "collected" }],
	},
	messages: { "subagent-notification": (data) => [...gone(data, {}), ...each("others", gone)(data, {})] },
	entries: { "subagents:record": looked },
	events: {
		"subagents:created": (data) => (data.isBackground ? started(data, {}) : []),
		"subagents:completed": finished,
		"subagents:failed": finished,
	},
	ask(known) {
		const manager = fieldsOf(Reflect.get(globalThis, Symbol.for("pi-subagents:manager")));
		const { getRecord } = manager;
		if (typeof getRecord !== "function") return undefined;
		return known.flatMap((job) => {
			const { status } = fieldsOf(getRecord.call(manager, job.id));
			return status ? [{ ...job, finished: !ACTIVE.has(status), unverified: false }] : [];
		});
	},
};

function childRuns({ childRunIds }: Fields): string[] {
	return Array.isArray(childRunIds) ? childRunIds.flatMap((id) => stringOf(id) ?? []) : [];
}

const collaborating: Adapter = {
	name: "pi-collaborating-agents",
	kind: "subagent",
	tools: {
		subagent: (data, args) =>
			childRuns(data.background ? data : {}).flatMap((id, at) => started({ id }, listOf(args.tasks)[at] ?? args)),
	},
	messages: { collab_focus_status: (data) => childRuns(data).flatMap((id) => gone({ id }, {})) },
};

export const SUBAGENT_ADAPTERS: readonly Adapter[] = [shariq, myPiSetup, nicobailon, tintinweb, collaborating];
