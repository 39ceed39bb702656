/** The parts of the benchmark, in the order in which they run. */
import { basename, join } from "node:path";
import { benchCalibration } from "./calibration.ts";
import { benchCommands } from "./overhead/commands.ts";
import { benchCompaction } from "./overhead/compaction.ts";
import { benchLargeFile } from "./overhead/large-file.ts";
import { benchScaling } from "./overhead/scaling.ts";
import { benchStartUp } from "./overhead/start-up.ts";
import { benchTurn } from "./overhead/turn.ts";
import { benchWorktree } from "./overhead/worktree.ts";
import { inNewProcess } from "./processes.ts";
import { benchRecall } from "./recall.ts";
import { BILLS, BLOCKED, benchReplay, FULL_LOG, MANY_COMPACTIONS, SMALL_WINDOWS } from "./replay/scenarios.ts";
import { atLeast, atMost, figure, type Report } from "./report.ts";

async function recallReport(files: string[]): Promise<Report> {
	const results = await inNewProcess(join(import.meta.dirname, "recall.ts"), benchRecall, { files });
	const share = ({ found, queries }) => (queries > 0 ? `${found} of ${queries}` : "–");
	const rows = results.map(({ name, messages, planted, sampled, queryMs, indexing }) => ({
		Session: basename(name),
		Messages: messages,
		"Planted details found": share(planted),
		"Own lines found": share(sampled),
		"Query, median ms": figure(queryMs.median, 1),
		"Query, p95 ms": figure(queryMs.p95, 1),
		"Indexing, ms": indexing.ms,
		"Longest stall, ms": indexing.longestBlockMs,
	}));
	const worst = Math.min(...results.map(({ planted }) => (100 * planted.found) / planted.queries));
	const targets = [
		atLeast("Planted details in the first five hits, worst session", worst, 95, "%", 0),
		atMost("A query at 10,000 messages, p95", results[0].queryMs.p95, 20, " ms", 1),
	];
	return { tables: [{ rows }], targets };
}

async function calibrationReport(): Promise<Report> {
	const { written, first, unchanged, oneFileGrown } = await benchCalibration();
	const scans = { "The first": first, "Nothing changed": unchanged, "One file grown": oneFileGrown };
	const rows = Object.entries(scans).map(([name, { ms, longestBlockMs, addedMegabytes }]) => ({
		Scan: name,
		"Time, ms": ms,
		"Longest stall, ms": longestBlockMs,
		"Added memory, MB": addedMegabytes,
	}));
	const caption = `${figure(written.files)} session files, ${figure(written.bytes / 1e6)} MB.`;
	const targets = [
		atMost("The first scan", first.ms, 4000, " ms", 0),
		atMost("The longest stall", Math.max(...rows.map((row) => row["Longest stall, ms"])), 20, " ms", 0),
		atMost("Added memory", first.addedMegabytes, 200, " MB", 0),
	];
	return { tables: [{ caption, rows }], targets };
}

export const PARTS: Record<string, (files: string[]) => Promise<Report>> = {
	"replay-bills": (files) => benchReplay(BILLS, files),
	"replay-long": (files) => benchReplay(FULL_LOG, files),
	"replay-small": (files) => benchReplay(SMALL_WINDOWS, files),
	"replay-many": (files) => benchReplay(MANY_COMPACTIONS, files),
	"replay-blocked": (files) => benchReplay(BLOCKED, files),
	"start-up": benchStartUp,
	turn: benchTurn,
	compaction: benchCompaction,
	worktree: benchWorktree,
	scaling: benchScaling,
	"large-file": benchLargeFile,
	commands: benchCommands,
	recall: recallReport,
	calibration: calibrationReport,
};
