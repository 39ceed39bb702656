/** The extensions that run terminals in the background. */

import { type Fields, fieldsOf } from "../../../src/kit/index.ts";
import {
	type Adapter,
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

function status({ id, status, title }: Fields): Sighting[] {
	if (!stringOf(status)) return [];
	return [{ id: stringOf(id), title: stringOf(title), state: status === "running" ? "running" : "gone" }];
}

const shariq: Adapter = {
	name: "shariq-pi-extensions",
	kind: "terminal",
	tools: {
		start_terminal: (data, args) => [...started(data, args), ...status(data)],
		read_terminal: status,
		list_terminals: each("terminals", status),
		stop_terminal: each("terminals", status),
	},
	messages: { "background-terminal-result": gone },
	ask: () => linesFrom("__pi_get_active_terminals", "terminal"),
};

const myPiSetup: Adapter = {
	name: "my-pi-setup",
	kind: "terminal",
	tools: { bg_start: started, bg_status: status, bg_list: each("terminals", status), bg_kill: each("results", gone) },
	messages: { "background-terminal-result": gone },
};

const ALIVE_PROCESS = new Set<unknown>(["running", "terminating", "terminate_timeout"]);
const PROCESS_ENDINGS = new Set<unknown>(["success", "failure", "crash", "killed"]);

function describeProcess({ id, name, command }: Fields): Omit<Sighting, "state"> {
	return { id: stringOf(id), title: stringOf(name), command: stringOf(command) };
}

function processStart(record: Fields): Sighting[] {
	return [{ ...describeProcess(record), state: ALIVE_PROCESS.has(record.status ?? "running") ? "started" : "gone" }];
}

const piProcesses: Adapter = {
	name: "pi-processes",
	kind: "terminal",
	tools: { process: (data) => (data.action === "start" ? processStart(fieldsOf(data.process)) : []) },
	messages: {
		"ad-process:notification": ({ kind, processId }) => (PROCESS_ENDINGS.has(kind) ? gone({ id: processId }, {}) : []),
	},
	events: { "processes:started": processStart, "processes:ended": gone },
	ask(_known, events) {
		let jobs: Job[] | undefined;
		const reply = (records: unknown): void => {
			const alive = listOf(records).filter((record) => ALIVE_PROCESS.has(record.status));
			jobs = alive.map((record) => ({ kind: "terminal", ...describeProcess(record) }));
		};
		events?.emit("processes:request:list", { reply });
		return jobs;
	},
};

const SHELL_ENDINGS = new Set<unknown>(["exited", "killed", "ended"]);

const shellGone: Reader = ({ sessionId }) => gone({ id: sessionId }, {});

/** The same notice says that a session ended, or that it moved to the background under a new id. */
const shellTransfer: Reader = (data) => {
	const id = stringOf(data.backgroundId);
	if (!id || (data.exitCode !== undefined && data.exitCode !== null)) return shellGone(data, {});
	const formerId = stringOf(data.sessionId);
	return [{ id, formerId, state: "running" }];
};

const interactiveShell: Adapter = {
	name: "pi-interactive-shell",
	kind: "terminal",
	tools: {
		interactive_shell(data, args) {
			const id = stringOf(data.sessionId);
			if (SHELL_ENDINGS.has(data.status)) return shellGone(data, args);
			if (data.status !== "running" && data.background !== true) return [];
			return args.command ? started({ id }, args) : [{ id, state: "running" }];
		},
	},
	messages: { "interactive-shell-transfer": shellTransfer, "interactive-shell-monitor-lifecycle": shellGone },
	events: {
		"interactive-shell:transfer": shellTransfer,
		"interactive-shell:monitor-lifecycle": shellGone,
		"interactive-shell:update": (data) => (SHELL_ENDINGS.has(data.status) ? shellGone(data, {}) : []),
	},
};

export const TERMINAL_ADAPTERS: readonly Adapter[] = [shariq, myPiSetup, piProcesses, interactiveShell];
