/** Finds the session files on this machine and brings their counts up to date. */
import { type Stats, statSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { join, resolve } from "node:path";
import { timeSlices } from "../../../src/kit/index.ts";
import { BUFFER_BYTES, readJournal } from "./journal.ts";
import type { Journals } from "./store.ts";

/** While one file is counted, the next is being read. */
const READERS = 2;
/** A long first scan is saved as it goes, so that short runs of Pi finish it between them. */
const SAVE_EVERY_MS = 1000;

async function pathsIn(directory: string): Promise<string[]> {
	return (await readdir(directory).catch(() => [])).map((name) => join(directory, name));
}

/** Pi's own place, a folder for each project, and the folder that its flag, variable or setting names, if any. */
export async function sessionFiles(agentDir: string, sessionDir: string): Promise<string[]> {
	const projects = await pathsIn(resolve(agentDir, "sessions"));
	const files: string[][] = [];
	for (const directory of new Set([...projects, ...(sessionDir ? [resolve(sessionDir)] : [])])) {
		files.push((await pathsIn(directory)).filter((path) => path.endsWith(".jsonl")));
	}
	return files.flat();
}

/** Synchronous, because a promise for each of thousands of files costs more than the look-up. */
function statsOf(path: string): Stats | undefined {
	try {
		return statSync(path);
	} catch {
		return undefined;
	}
}

/** Updates `journals` in place. Known files in other folders stay, since another Pi may keep its sessions there. */
export async function scan(
	journals: Journals,
	found: string[],
	signal: AbortSignal,
	save: () => Promise<void>,
): Promise<void> {
	const changed: { path: string; stats: Stats }[] = [];
	let isUnsaved = false;
	const pause = timeSlices();
	for (const path of new Set([...found, ...journals.keys()])) {
		signal.throwIfAborted();
		const stats = statsOf(path);
		const known = journals.get(path);
		if (!stats?.isFile()) isUnsaved = journals.delete(path) || isUnsaved;
		else if (known?.size !== stats.size || known.mtimeMs !== stats.mtimeMs) changed.push({ path, stats });
		await pause();
	}

	const queue = changed.values();
	let savedAt = performance.now();
	const reader = async (): Promise<void> => {
		const buffer = Buffer.allocUnsafe(BUFFER_BYTES);
		for (const { path, stats } of queue) {
			// A file that cannot be read now is tried again by the next scan.
			const journal = await readJournal(path, stats, journals.get(path), buffer, signal).catch(() => undefined);
			signal.throwIfAborted();
			if (!journal) continue;
			journals.set(path, journal);
			isUnsaved = true;
			if (performance.now() - savedAt < SAVE_EVERY_MS) continue;
			savedAt = performance.now();
			await save();
		}
	};
	await Promise.all(Array.from({ length: READERS }, reader));
	if (isUnsaved) await save();
}
