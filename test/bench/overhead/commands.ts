/** The slash commands, the CLI and the library, on a session and on one of ten times its size. */
import assert from "node:assert/strict";
import { compactSession, inspectSession, planCompaction } from "../../../src/library/index.ts";
import { Bed } from "../../bed/standalone.ts";
import { CLI, inNewProcess, inRounds, timed, timeNode } from "../processes.ts";
import { installForgetfulModel } from "../replay/forgetful-model.ts";
import { figure, median, type Report } from "../report.ts";
import { longSession } from "../sessions.ts";

const ROUNDS = 3;
const OPTIONS = { git: true, emitTool: false, smartCompaction: { preset: "instant" } };
const SUMMARY_MS = 1500;
const MEGABYTES = [2, 20];
const SLASH_COMMANDS = [
	"/smart-compaction",
	"/smart-compaction pipeline",
	"/smart-compaction last",
	"/smart-compaction show",
	"/smart-compaction stats",
	"/smart-compaction percent 90",
	"/smart-compaction pins",
	"/smart-compaction recall limiter timeout",
	"/compaction-model inherit",
];

/** In a new Pi, without the time that the summarizer takes. */
async function handoffMs(session: string): Promise<number> {
	const bed = await Bed.open(OPTIONS);
	try {
		installForgetfulModel(bed.provider, SUMMARY_MS);
		const pi = await bed.rpc({ session });
		await pi.command("/smart-compaction");
		const ms = await timed(async () => assert.match(await pi.command("/smart-compaction handoff"), /^Handed off/));
		return ms - SUMMARY_MS * bed.provider.requestsOf("summary").length;
	} finally {
		await bed.close();
	}
}

/** The time of each entry point's first use, and the median of the next ones. */
export async function commandTimes(megabytes: number): Promise<Record<string, string>> {
	const bed = await Bed.open(OPTIONS);
	try {
		const file = bed.sessionFile(longSession(megabytes));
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
			"/smart-compaction handoff": () => handoffMs(file),
			"pi-compaction --help": cli("--help"),
			"pi-compaction config": cli("config"),
			"pi-compaction inspect": cli("inspect", file),
			"pi-compaction show": cli("show", file),
			"pi-compaction stats": cli("stats", "--session", file),
			"pi-compaction recall": cli("recall", "--session", file, "limiter timeout"),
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
	for (const size of MEGABYTES) {
		columns.push([`${size} MB`, await inNewProcess(import.meta.filename, commandTimes, size)]);
	}
	const rows = Object.keys(columns[0][1]).map((name) => ({
		"": `\`${name}\``,
		...Object.fromEntries(columns.map(([size, times]) => [size, times[name]])),
	}));
	return { tables: [{ caption: "Milliseconds, with the first use in brackets.", rows }], targets: [] };
}
