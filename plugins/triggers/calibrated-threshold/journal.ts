/** Reads what is new in one session file, through a buffer of fixed size. */
import type { Stats } from "node:fs";
import { type FileHandle, open } from "node:fs/promises";
import { crc32 } from "node:zlib";
import { countEdits, isReply, NEWLINE } from "./edit-counter.ts";
import type { Journal } from "./store.ts";

/** A longer line, such as one with an image, is passed over. */
export const BUFFER_BYTES = 1 << 20;
const HEADER_BYTES = 16_384;
const SEAM_BYTES = 256;

async function bytesAt(file: FileHandle, buffer: Buffer, position: number, length: number): Promise<Buffer> {
	return buffer.subarray(0, (await file.read(buffer, 0, length, position)).bytesRead);
}

async function seamAt(file: FileHandle, buffer: Buffer, offset: number): Promise<number> {
	const length = Math.min(offset, SEAM_BYTES);
	return crc32(await bytesAt(file, buffer, offset - length, length));
}

/** Nothing for a file that is not a session. */
function identityOf(start: Buffer): Pick<Journal, "session" | "forkedAt"> {
	try {
		const [line = ""] = new TextDecoder().decode(start).trimStart().split("\n", 1);
		const { type, id, timestamp, parentSession } = JSON.parse(line);
		if (type !== "session") return {};
		return { session: `${id} ${timestamp}`, ...(parentSession && { forkedAt: String(timestamp) }) };
	} catch {
		return {};
	}
}

/** Stops before a last line that has no end yet: a running Pi may be writing it. */
async function readOn(file: FileHandle, journal: Journal, buffer: Buffer, signal: AbortSignal): Promise<void> {
	for (let position = journal.offset; position < journal.size; ) {
		signal.throwIfAborted();
		const bytes = await bytesAt(file, buffer, position, buffer.length);
		const isInLongLine = position > journal.offset;
		const end = (isInLongLine ? bytes.indexOf(NEWLINE) : bytes.lastIndexOf(NEWLINE)) + 1;
		if (end > 0) {
			if (!isInLongLine) countEdits(journal, bytes.subarray(0, end));
			position += end;
			journal.offset = position;
		} else {
			if (bytes.length < buffer.length) return;
			if (!isInLongLine && isReply(bytes)) journal.caller = undefined;
			position += bytes.length;
		}
	}
}

/** Goes on from `known` if the file has only grown since, and starts over if it was rewritten. */
export async function readJournal(
	path: string,
	{ size, mtimeMs }: Stats,
	known: Journal | undefined,
	buffer: Buffer,
	signal: AbortSignal,
): Promise<Journal> {
	const file = await open(path);
	try {
		const hasGrown = known?.session && size > known.size && known.seam === (await seamAt(file, buffer, known.offset));
		const start = hasGrown
			? structuredClone(known)
			: { ...identityOf(await bytesAt(file, buffer, 0, HEADER_BYTES)), offset: 0, seam: 0, counts: [] };
		const journal: Journal = { ...start, path, size, mtimeMs };
		if (!journal.session) return journal;
		await readOn(file, journal, buffer, signal);
		journal.seam = await seamAt(file, buffer, journal.offset);
		return journal;
	} finally {
		await file.close();
	}
}
