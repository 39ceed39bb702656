/** The package's own work in one compaction of 400,000 tokens. */
import { join } from "node:path";
import { generateSession } from "../../bed/standalone.ts";
import { Workspace } from "../../bed/workspace.ts";
import { inNewProcess, inRounds } from "../processes.ts";
import { median, type Report } from "../report.ts";
import { type OwnWorkOptions, ownWork } from "./own-work.ts";

const ROUNDS = 5;
const PATHS: Record<string, OwnWorkOptions> = {
	"default, warm cache": { preset: "default", warm: true },
	"default, cold cache": { preset: "default" },
	"default, another provider (masked)": { preset: "default", settings: { model: "other/helper" } },
	"instant, warm cache": { preset: "instant", warm: true },
	"project-state, warm cache": { preset: "project-state", warm: true },
	extractive: { preset: "extractive" },
};

export async function benchCompaction(): Promise<Report> {
	const scratch = new Workspace();
	try {
		const file = scratch.sessionFile(generateSession({ tokens: 400_000 }));
		const measure = (options) => () => inNewProcess(join(import.meta.dirname, "own-work.ts"), ownWork, file, options);
		const samples = await inRounds(ROUNDS, Object.values(PATHS).map(measure));
		const rows = Object.keys(PATHS).map((name, index) => ({
			Path: name,
			"Written by": samples[index][0].source,
			"Own work, ms": median(samples[index].map(({ ms }) => ms)),
		}));
		return { tables: [{ rows }], targets: [] };
	} finally {
		scratch.remove();
	}
}
