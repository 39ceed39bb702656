/** A 200 MB session through the CLI, beside Pi opening the same file. */
import { rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { Bed, cliArguments } from "../../bed/standalone.ts";
import { CLI, inRounds, timeNode } from "../processes.ts";
import { atMost, figure, median, type Report } from "../report.ts";
import { longSession } from "../sessions.ts";

const ROUNDS = 3;

export async function benchLargeFile(): Promise<Report> {
	const bed = await Bed.open({ git: true, extension: false, emitTool: false });
	try {
		const session = bed.sessionFile(longSession(200));
		const out = join(bed.root, "out.jsonl");
		const compact = [CLI, "compact", session];
		const commands = {
			// With its input closed, Pi opens the session and exits.
			"Pi opens it": [...cliArguments(bed.launch({ session })), "--mode", "rpc"],
			"`inspect`": [CLI, "inspect", session],
			"`compact`": compact,
			"`compact --preset extractive`": [...compact, "--preset", "extractive"],
			"`compact --out`": [...compact, "--out", out],
		};
		const measure = (args: string[]) => () => timeNode(args, bed).finally(() => rmSync(out, { force: true }));
		const samples = await inRounds(ROUNDS, Object.values(commands).map(measure));
		const rows = Object.keys(commands).map((name, index) => ({
			"": name,
			"Time, ms": median(samples[index].map(({ ms }) => ms)),
			"Memory, MB": median(samples[index].map(({ megabytes }) => megabytes)),
		}));
		const [pi, inspect] = rows;
		const targets = [
			atMost("`inspect`: time, of Pi's", inspect["Time, ms"] / pi["Time, ms"], 1.5, "×"),
			atMost("`inspect`: memory, of Pi's", inspect["Memory, MB"] / pi["Memory, MB"], 1.5, "×"),
		];
		return { tables: [{ caption: `A file of ${figure(statSync(session).size / 1e6)} MB.`, rows }], targets };
	} finally {
		await bed.close();
	}
}
