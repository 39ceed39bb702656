/** The worktree record of a large repository, beside plain git. */
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { storedDetails } from "../../../src/index.ts";
import { Bed } from "../../bed/standalone.ts";
import { inNewProcess, inRounds, timed } from "../processes.ts";
import { atMost, median, type Report, sum } from "../report.ts";

const FILES = 10_000;
const CHANGES = 200;
const ROUNDS = 15;

const pathOf = (index: number) => `src/area-${index % 100}/file-${index}.ts`;
const sourceOf = (index: number, lines: number) =>
	Array.from({ length: lines }, (_, line) => `export const value${line} = compute(${index}, ${line});\n`).join("");

async function fillRepository(bed: Bed): Promise<void> {
	for (let index = 0; index < FILES; index++) bed.write(pathOf(index), sourceOf(index, 60));
	// Git reads every file that is as new as its index, which a real repository's files are not.
	await sleep(1100);
	bed.git("add", ".");
	bed.git("-c", "gc.auto=0", "commit", "--quiet", "-m", "Add the files");
	for (let index = 0; index < CHANGES; index++) bed.write(pathOf(index * 49), sourceOf(index * 49, 70));
}

/** The record's time is read from the trace of real compactions. */
export async function worktreeTimes() {
	const settings = { compaction: { keepRecentTokens: 1 } };
	const bed = await Bed.open({ git: true, settings, smartCompaction: { preset: "extractive" } });
	try {
		await fillRepository(bed);
		// The agent has seen every changed line, so that all of the diff is filtered, masked and shown.
		const session = bed.session().user("Extend the files.");
		for (let index = 0; index < CHANGES; index++) {
			session.tool("write", { path: pathOf(index * 49), content: sourceOf(index * 49, 70) }, "Written.");
		}
		const pi = await bed.sdk({ session: session.assistant("Done.") });
		const git = (command: string) => promisify(execFile)("git", [command], { cwd: bed.cwd, env: bed.env });
		const record = async () => {
			await pi.prompt("Go on.");
			assert((await pi.compact()).summary.includes("+export const value60"), "The checkpoint holds no diff.");
			const { trace } = storedDetails((await pi.compactions()).at(-1)).pipeline;
			// Git works during both.
			const steps = trace.filter(
				({ plugin, hook }) => /^(?:worktree|file-lists)$/.test(plugin) && hook.startsWith("annotate"),
			);
			return sum(steps.map(({ ms }) => ms));
		};
		const [plain, ours] = await inRounds(ROUNDS, [() => timed(() => git("status").then(() => git("diff"))), record]);
		return { plain: median(plain), ours: median(ours), first: ours[0] };
	} finally {
		await bed.close();
	}
}

export async function benchWorktree(): Promise<Report> {
	const { plain, ours, first } = await inNewProcess(import.meta.filename, worktreeTimes);
	const rows = [
		{ "": "`git status`, then `git diff`", ms: plain },
		{ "": "The worktree record", ms: ours },
		{ "": "The first record of a process, which loads its libraries", ms: first },
	];
	return { tables: [{ rows }], targets: [atMost("Worktree record, of plain git", ours / plain, 1.5, "×")] };
}
