/**
 * The calibration file: a version line, then a line for each session file. Each line stands alone and the file is
 * replaced whole, so whichever of two Pis writes last leaves a correct one.
 */
import { readFile } from "node:fs/promises";
import { timeSlices } from "../../../src/kit/index.ts";
import { MOST_BANDS } from "./rule.ts";

export const STORE_NAME = "smart-compaction-calibration.jsonl";
const VERSION = 1;

/** The model that made a reply, and the band of its context. */
export interface Caller {
	readonly model: string;
	readonly band: number;
}

/** What is known of one session file. */
export interface Journal {
	readonly path: string;
	readonly size: number;
	readonly mtimeMs: number;
	/** From the header, and the same in a copy of the file. Missing if the file is not a session. */
	readonly session?: string;
	readonly forkedAt?: string;
	/** The end of the last whole line that was read, and a checksum of the bytes just before it. */
	offset: number;
	seam: number;
	/** Of the last reply before `offset`, whose results may come later. */
	caller?: Caller;
	readonly counts: (Caller & { edits: number; failed: number })[];
}

export type Journals = Map<string, Journal>;

function parsed(line: string): Record<string, unknown> | undefined {
	try {
		return JSON.parse(line);
	} catch {
		return undefined;
	}
}

function isJournal(value: unknown): value is Journal {
	const { path, offset, counts } = (value ?? {}) as Partial<Journal>;
	const isCount = (number: unknown): boolean => Number.isInteger(number) && (number as number) >= 0;
	return (
		typeof path === "string" &&
		isCount(offset) &&
		Array.isArray(counts) &&
		counts.every(
			(count) =>
				typeof count?.model === "string" &&
				[count.band, count.edits, count.failed].every(isCount) &&
				count.band < MOST_BANDS,
		)
	);
}

/** The file is only a cache: what is missing or damaged is counted again. A newer format must not be overwritten. */
export async function readStore(path: string): Promise<{ journals: Journals; isNewer: boolean }> {
	const [first = "", ...lines] = (await readFile(path, "utf8").catch(() => "")).trimStart().split("\n");
	const version = Number(parsed(first)?.v);
	const journals: Journals = new Map();
	const pause = timeSlices();
	for (const line of version === VERSION ? lines : []) {
		const journal = parsed(line);
		if (isJournal(journal)) journals.set(journal.path, journal);
		await pause();
	}
	return { journals, isNewer: version > VERSION };
}

export async function writeStore(path: string, journals: Journals): Promise<void> {
	const { default: writeFileAtomic } = await import("write-file-atomic");
	const lines = [JSON.stringify({ v: VERSION })];
	const pause = timeSlices();
	for (const journal of journals.values()) {
		lines.push(JSON.stringify(journal));
		await pause();
	}
	await writeFileAtomic(path, `${lines.join("\n")}\n`, { fsync: false, mode: 0o600 });
}
