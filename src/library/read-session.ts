/** Reads a session file. Pi's own loader rewrites old formats in place and skips damaged lines without a word. */
import { stat } from "node:fs/promises";
import {
	CURRENT_SESSION_VERSION,
	type FileEntry,
	migrateSessionEntries,
	type SessionEntry,
	type SessionHeader,
} from "@earendil-works/pi-coding-agent";
import { entryProblem } from "../session/entry-shape.ts";
import { forEachLine, parseLine } from "../session/project-files.ts";
import { messageOf } from "../text/format.ts";
import { type BadLine, type Damage, traceDamage } from "./damage.ts";
import { SessionError } from "./errors.ts";

/** All entries are held in memory, as in Pi, and Node's default heap ends not far above this. */
const MAX_FILE_BYTES = 1_000_000_000;
/** A file with more is some other kind of file, and listing them would help nobody. */
const MAX_DAMAGED_LINES = 1000;

export interface SessionFile {
	readonly header: SessionHeader;
	/** The format version on disk. `header` and `entries` have been brought to the current one. */
	readonly version: number;
	readonly entries: readonly SessionEntry[];
	readonly damage: readonly Damage[];
}

function refuse(path: string, cause: string): SessionError {
	return new SessionError("input", `${path}: ${cause}`);
}

function asHeader(path: string, line: number, value: unknown): SessionHeader {
	const header = value as SessionHeader | null | undefined;
	if (header?.type !== "session" || typeof header.id !== "string") {
		throw refuse(
			path,
			`line ${line} is not a session header. A Pi session is JSON Lines in UTF-8 and begins with one.`,
		);
	}
	const { version = 1 } = header;
	if (!Number.isInteger(version) || version < 1 || version > CURRENT_SESSION_VERSION) {
		const known = `this Pi reads 1 to ${CURRENT_SESSION_VERSION}. Upgrade @earendil-works/pi-coding-agent.`;
		throw refuse(path, `it has format version ${JSON.stringify(version)}, and ${known}`);
	}
	return header;
}

/** Version 1 has no ids, and Pi draws random ones. These are the same on every run and cannot collide. */
function numberEntries(entries: readonly SessionEntry[]): void {
	const idAt = (index: number): string => (index + 1).toString(16).padStart(8, "0");
	const ids = new Map(entries.map(({ id }, index) => [id, idAt(index)]));
	for (const [index, entry] of entries.entries()) {
		entry.id = idAt(index);
		entry.parentId = entries[index - 1]?.id ?? null;
		if (entry.type === "compaction") entry.firstKeptEntryId = ids.get(entry.firstKeptEntryId) ?? entry.firstKeptEntryId;
	}
}

export async function readSession(path: string, signal?: AbortSignal): Promise<SessionFile> {
	let header = undefined as SessionHeader | undefined;
	const entries: SessionEntry[] = [];
	const lines: number[] = [];
	const bad: BadLine[] = [];
	const report = (found: BadLine): void => {
		if (bad.push(found) <= MAX_DAMAGED_LINES) return;
		throw refuse(path, `more than ${MAX_DAMAGED_LINES} lines are damaged, from line ${bad[0]?.line} on.`);
	};
	const tooLarge = refuse(path, "it is larger than the limit of 1 GB. Start a new session with /new in Pi.");
	const visit = (bytes: Buffer, position: number, line: number): void => {
		// A pipe states no size.
		if (position > MAX_FILE_BYTES) throw tooLarge;
		const value = parseLine(bytes);
		if (!header) {
			header = asHeader(path, line, value);
			return;
		}
		const cause = entryProblem(value, header.version ?? 1);
		if (cause) {
			report({ line, cause, text: bytes.toString() });
			return;
		}
		const entry = value as FileEntry;
		if (entry.type === "session") throw refuse(path, `a second session begins at line ${line}. Split the file there.`);
		if (entry.type !== "message" && "message" in entry) {
			report({ line, cause: `its message is ignored, because its type is ${JSON.stringify(entry.type)}` });
		}
		entries.push(entry);
		lines.push(line);
	};
	try {
		if ((await stat(path)).size > MAX_FILE_BYTES) throw tooLarge;
		await forEachLine(path, visit, signal);
		if (!header) throw refuse(path, "the file is empty.");
		const { version = 1 } = header;
		migrateSessionEntries([header, ...entries]);
		if (version === 1) numberEntries(entries);
		return { header, version, entries, damage: traceDamage(entries, lines, bad) };
	} catch (error) {
		signal?.throwIfAborted();
		throw error instanceof SessionError ? error : refuse(path, `it cannot be read (${messageOf(error)}).`);
	}
}
