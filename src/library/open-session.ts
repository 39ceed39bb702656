import { statSync } from "node:fs";
import { SessionManager } from "@earendil-works/pi-coding-agent";
import { describeDamage } from "./damage.ts";
import { SessionError } from "./errors.ts";
import { readSession, type SessionFile } from "./read-session.ts";

/** How a session file is opened. */
export interface OpenOptions {
	/** The project, for its config and its worktree record. The one that the file names unless set. */
	readonly cwd?: string;
	readonly signal?: AbortSignal;
	/** Gets each problem that does not stop the work, such as a damaged line. */
	readonly onWarning?: (message: string) => void;
}

export function requireDirectory(path: string): string {
	if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) return path;
	throw new SessionError("input", `${path} is not a directory.`);
}

/** Loads a file into a session that lives in memory only, so nothing done to it reaches the file. */
export async function openSession(
	path: string,
	{ cwd, signal, onWarning }: OpenOptions,
): Promise<SessionFile & { readonly manager: SessionManager }> {
	if (cwd !== undefined) requireDirectory(cwd);
	const file = await readSession(path, signal);
	for (const damage of file.damage) onWarning?.(describeDamage(damage));
	const { header, entries } = file;
	const project = cwd ?? (typeof header.cwd === "string" ? header.cwd : undefined);
	return { ...file, manager: SessionManager.inMemory(project, undefined, [header, ...entries]) };
}
