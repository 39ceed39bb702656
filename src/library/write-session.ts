import { createWriteStream } from "node:fs";
import { rm, writeFile } from "node:fs/promises";
import { resolve } from "node:path";
import { pipeline } from "node:stream/promises";
import { SessionManager } from "@earendil-works/pi-coding-agent";
import { messageOf } from "../text/format.ts";
import { SessionError } from "./errors.ts";

/** Creates `path` before `work` spends anything, so that it is sure to be ours, and removes it if `work` fails. */
export async function withNewFile<T>(path: string, work: () => Promise<T>): Promise<T> {
	// Only its owner may read it: a session holds whatever the agent saw.
	await writeFile(path, "", { flag: "wx", mode: 0o600 }).catch((error: NodeJS.ErrnoException) => {
		const cause = error.code === "EEXIST" ? "already exists" : `cannot be created (${messageOf(error)})`;
		throw new SessionError("input", `${path} ${cause}. Name a new file for the output.`);
	});
	try {
		return await work();
	} catch (error) {
		await rm(path, { force: true });
		throw error;
	}
}

/** Writes every entry of `session` under a new id, as a fork of the file `source`. */
export async function writeSession(
	path: string,
	session: SessionManager,
	source: string,
	signal?: AbortSignal,
): Promise<void> {
	const header = SessionManager.inMemory(session.getCwd(), { parentSession: resolve(source) }).getHeader();
	function* lines(): Generator<string> {
		for (const entry of [header, ...session.getEntries()]) yield `${JSON.stringify(entry)}\n`;
	}
	await pipeline(lines, createWriteStream(path, { highWaterMark: 1 << 20 }), { signal });
}
