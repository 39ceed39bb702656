/** What `recall --all` costs on a project of 200 sessions and 500 MB, in Pi and in the CLI. */
import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { SessionManager } from "@earendil-works/pi-coding-agent";
import { generateSession } from "../bed/sessions/generate.ts";
import { Bed } from "../bed/standalone.ts";
import { underLoad } from "./load.ts";
import { CLI, inNewProcess, timeNode } from "./processes.ts";
import { atMost, figure, type Report } from "./report.ts";

const VARIANTS = 4;
const PLANTED = "The staging database listens on port 54329, behind the quokka proxy.";
const QUERIES = {
	"A rare word": "quokka",
	"A question": "which port does the staging database use",
	"Common words": "test error",
};

/** Gives the bytes written, and their folder. */
function writeProject(bed: Bed, sessions: number, megabytes: number) {
	process.env.PI_CODING_AGENT_DIR = bed.agentDir;
	const directory = SessionManager.create(bed.cwd).getSessionDir();
	mkdirSync(directory, { recursive: true });
	const bodyOf = (session) => session.toJsonl().replace(/.*\n/, "");
	const variant = (seed: number) => {
		const session = generateSession({ tokens: 50_000, seed });
		const perToken = bodyOf(session).length / session.tokens;
		return generateSession({ tokens: (megabytes * 1e6) / sessions / perToken, seed }, session);
	};
	const bodies = Array.from({ length: VARIANTS }, (_, index) => bodyOf(variant(index + 1)));
	let bytes = 0;
	const write = (id: string, body: string) => {
		const header = { type: "session", version: 3, id, timestamp: "2025-01-06T09:00:00Z", cwd: bed.cwd };
		writeFileSync(join(directory, `${id}.jsonl`), `${JSON.stringify(header)}\n${body}`);
		bytes += Buffer.byteLength(body);
	};
	for (let index = 0; index < sessions; index++) {
		write(`session-${index}`, index === 7 ? bodyOf(variant(9).user(PLANTED)) : bodies[index % VARIANTS]);
	}
	return { bytes, directory };
}

/** A Pi of its own, whose sessions are in `directory`. */
export async function searchInPi(cwd: string, directory: string, query: string) {
	const bed = await Bed.open({ smartCompaction: { preset: "instant" } });
	try {
		const pi = await bed.sdk({ ui: true });
		// Every bed has a project of its own, and the files are written only once.
		Object.assign(pi.session.sessionManager, { sessionDir: directory, cwd });
		let answer = "";
		const load = await underLoad(async () => {
			answer = await pi.command(`/smart-compaction recall --all ${query}`);
		});
		return { ...load, answer };
	} finally {
		await bed.close();
	}
}

export async function benchProjectSearch(_files?: string[], sessions = 200, megabytes = 500): Promise<Report> {
	const bed = await Bed.open({});
	try {
		const { bytes, directory } = writeProject(bed, sessions, megabytes);
		const rows = [];
		for (const [name, query] of Object.entries(QUERIES)) {
			const inPi = await inNewProcess(import.meta.filename, searchInPi, bed.cwd, directory, query);
			assert.match(inPi.answer, name === "Common words" ? /^Excerpts/ : /^.*\n\n.*session-7 .*\n.*\n.*54329/);
			const inCli = await timeNode([CLI, "recall", "--all", query], bed);
			rows.push({
				Query: name,
				"In Pi, ms": inPi.ms,
				"Processor, ms": inPi.cpuMs,
				"Longest stall, ms": inPi.longestBlockMs,
				"Of it on a processor, ms": inPi.longestBlockCpuMs,
				"Added memory, MB": inPi.addedMegabytes,
				"CLI, ms": inCli.ms,
				"CLI, peak MB": inCli.megabytes,
			});
		}
		const worst = (...columns: string[]) => Math.max(...rows.flatMap((row) => columns.map((column) => row[column])));
		const targets = [
			atMost("A search of the project", worst("In Pi, ms", "CLI, ms"), 3000, " ms", 0),
			atMost("Its memory", worst("Added memory, MB", "CLI, peak MB"), 150, " MB", 0),
			atMost("Its longest stall", worst("Longest stall, ms"), 50, " ms", 0),
		];
		return { tables: [{ caption: `${sessions} sessions, ${figure(bytes / 1e6)} MB.`, rows }], targets };
	} finally {
		await bed.close();
	}
}
