/** The slash commands, the CLI and the library, on a small and on a large session. */
import assert from "node:assert/strict";
import { compactSession, inspectSession, planCompaction } from "../../../src/library/index.ts";
import { Bed, generateSession } from "../../bed/standalone.ts";
import { CLI, inNewProcess, inRounds, timed, timeNode } from "../processes.ts";
import { figure, median, type Report } from "../report.ts";
import { longSession } from "../sessions.ts";

const ROUNDS = 3;
const SESSIONS = { "40,000 tokens": () => generateSession({ tokens: 40_000 }), "20 MB": () => longSession(20) };
const SLASH_COMMANDS = [
	"/smart-compaction",
	"/smart-compaction pipeline",
	"/smart-compaction last",
	"/smart-compaction percent 90",
	"/smart-compaction pins",
	"/smart-compaction recall limiter timeout",
	"/compaction-model inherit",
];

/** The time of each entry point's first use, and the median of the next ones. */
export async function commandTimes(size: string): Promise<Record<string, string>> {
	const bed = await Bed.open({ git: true, emitTool: false, smartCompaction: { preset: "instant" } });
	try {
		const file = bed.sessionFile(SESSIONS[size]());
		const pi = await bed.sdk({ session: file, inMemory: true, ui: true });
		await pi.compact();
		const slash = (line: string) => () => timed(async () => assert(await pi.command(line), `${line} said nothing.`));
		const cli =
			(...args: string[]) =>
			async () =>
				(await timeNode([CLI, ...args], bed)).ms;
		const library = (call) => () => timed(() => call(file, { agentDir: bed.agentDir }));
		const entryPoints = {
			...Object.fromEntries(SLASH_COMMANDS.map((line) => [line, slash(line)])),
			"pi-compaction --help": cli("--help"),
			"pi-compaction config": cli("config"),
			"pi-compaction inspect": cli("inspect", file),
			"pi-compaction compact --dry-run": cli("compact", file, "--dry-run"),
			"pi-compaction compact": cli("compact", file),
			"inspectSession()": library(inspectSession),
			"planCompaction()": library(planCompaction),
			"compactSession()": library(compactSession),
		};
		const samples = await inRounds(1 + ROUNDS, Object.values(entryPoints));
		assert.deepEqual(
			pi.notifications.filter(({ level }) => level !== "info"),
			[],
		);
		const cells = samples.map(([first, ...later]) => `${figure(median(later))} (${figure(first)})`);
		return Object.fromEntries(Object.keys(entryPoints).map((name, index) => [name, cells[index]]));
	} finally {
		await bed.close();
	}
}

export async function benchCommands(): Promise<Report> {
	const columns = [];
	for (const size of Object.keys(SESSIONS)) {
		columns.push([size, await inNewProcess(import.meta.filename, commandTimes, size)]);
	}
	const rows = Object.keys(columns[0][1]).map((name) => ({
		"": `\`${name}\``,
		...Object.fromEntries(columns.map(([size, times]) => [size, times[name]])),
	}));
	return { tables: [{ caption: "Milliseconds, with the first use in brackets.", rows }], targets: [] };
}
