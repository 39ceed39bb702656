/** Finds a project's session files, and reads them in little memory and without stalling Pi. */
import { constants } from "node:buffer";
import { open, readdir } from "node:fs/promises";
import { resolve } from "node:path";
import type { SessionHeader } from "@earendil-works/pi-coding-agent";
import { fieldsOf } from "../text/fields.ts";

/** Pi's thread is free between reads, so this much is the work of one time slice. */
const SLICE_BYTES = 1 << 19;
const NEWLINE = 0x0a;
const BOM = Buffer.from("\ufeff");

/** A buffer for each of hundreds of files would be freed only much later. */
let spare: Buffer<ArrayBuffer> | undefined;

/** One of Pi's session files. */
export interface ProjectFile {
	readonly path: string;
	readonly header: SessionHeader;
}

/** Nothing for a damaged line. */
export function parseLine(line: Buffer): unknown {
	try {
		// `trimStart` also removes a byte order mark.
		return JSON.parse(line.toString().trimStart());
	} catch {
		return undefined;
	}
}

/**
 * Visits each line that is not blank, until `visit` returns `false`. A line's bytes are valid only during its visit.
 * It splits at line feeds only: `node:readline` also ends a line at U+2028, which JSON leaves unescaped.
 */
export async function forEachLine(
	path: string,
	visit: (line: Buffer, position: number, number: number) => unknown,
	signal?: AbortSignal,
): Promise<void> {
	let [next, count] = [0, 0];
	const goesOn = (line: Buffer): boolean => {
		const position = next;
		next += line.length + 1;
		count++;
		return line.every((byte) => byte <= 0x20 || BOM.includes(byte)) || visit(line, position, count) !== false;
	};
	const file = await open(path);
	const first = spare ?? Buffer.allocUnsafe(SLICE_BYTES * 2);
	spare = undefined;
	try {
		let buffer = first;
		for (let held = 0; ; ) {
			signal?.throwIfAborted();
			if (held > constants.MAX_STRING_LENGTH) throw new Error("a line is too long to be text");
			if (held + SLICE_BYTES > buffer.length) buffer = Buffer.concat([buffer], buffer.length * 2);
			const { bytesRead } = await file.read(buffer, held, SLICE_BYTES, null);
			const bytes = buffer.subarray(0, held + bytesRead);
			if (bytesRead === 0) return void goesOn(bytes);
			let start = 0;
			for (let end = bytes.indexOf(NEWLINE, held); end >= 0; end = bytes.indexOf(NEWLINE, start)) {
				if (!goesOn(bytes.subarray(start, end))) return;
				start = end + 1;
			}
			held = start === 0 ? bytes.length : bytes.copy(buffer, 0, start);
		}
	} finally {
		spare = first;
		await file.close();
	}
}

/** Nothing for a file that is no session, or cannot be read. */
export async function headerOf(path: string): Promise<SessionHeader | undefined> {
	let first: unknown;
	await forEachLine(path, (line) => {
		first = parseLine(line);
		return false;
	}).catch(() => {});
	const { type, id } = fieldsOf(first);
	return type === "session" && typeof id === "string" ? (first as SessionHeader) : undefined;
}

/**
 * Oldest first. `directory` is the session manager's `getSessionDir()`. Projects can share one, by a setting or since
 * Pi names those of `/a/b` and `/a-b` alike, so each file's header decides.
 */
export async function projectFiles(cwd: string, directory: string, signal?: AbortSignal): Promise<ProjectFile[]> {
	const files: ProjectFile[] = [];
	for (const entry of await readdir(directory, { withFileTypes: true }).catch(() => [])) {
		signal?.throwIfAborted();
		if (!entry.name.endsWith(".jsonl") || entry.isFIFO()) continue;
		const path = resolve(directory, entry.name);
		const header = await headerOf(path);
		if (typeof header?.cwd === "string" && resolve(header.cwd) === resolve(cwd)) files.push({ path, header });
	}
	return files.sort((a, b) => Date.parse(a.header.timestamp) - Date.parse(b.header.timestamp));
}
