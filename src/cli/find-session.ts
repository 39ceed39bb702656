/** Finds a session as Pi does: by its file, by the start of its id, or as a project's latest. */
import { statSync } from "node:fs";
import { resolve } from "node:path";
import { type SessionInfo, SessionManager, SettingsManager } from "@earendil-works/pi-coding-agent";
import { SessionError } from "../library/errors.ts";
import { projectFiles } from "../session/project-files.ts";
import { tell } from "./terminal.ts";

export const SESSION_ARGUMENT = "[session file, id or folder]";

export function sessionDirFor(cwd: string): string | undefined {
	return process.env.PI_CODING_AGENT_SESSION_DIR || SettingsManager.create(cwd).getSessionDir();
}

type Candidate = Pick<SessionInfo, "id" | "path" | "modified">;

/** A folder is a project, or one that holds session files. */
async function candidatesFor(argument: string, isFolder: boolean): Promise<Candidate[]> {
	const cwd = resolve(isFolder ? argument : ".");
	// Pi's own listing reads every session whole, and `pi --continue` goes by the time of the file too.
	const files = await projectFiles(cwd, SessionManager.create(cwd, sessionDirFor(cwd)).getSessionDir());
	const local = files.map(({ path, header }) => ({ id: header.id, path, modified: statSync(path).mtime }));
	if (isFolder) return local.length > 0 ? local : SessionManager.listAll(cwd);
	const hasId = ({ id }: Candidate): boolean => argument !== "" && id.startsWith(argument);
	return (local.some(hasId) ? local : await SessionManager.listAll(sessionDirFor(cwd))).filter(hasId);
}

export async function findSession(argument: string): Promise<string> {
	const stats = statSync(argument, { throwIfNoEntry: false });
	if (stats && !stats.isDirectory()) return argument;
	const isPath = !stats && /[\\/]|\.jsonl$/i.test(argument);
	const found = isPath ? [] : await candidatesFor(argument, !!stats);
	const session = found.find(({ id }) => id === argument) ?? found.toSorted((a, b) => +b.modified - +a.modified)[0];
	if (!session) {
		const cause = stats
			? `Pi has no session for ${resolve(argument)}.`
			: isPath
				? `There is no such file: ${argument}.`
				: `No session has the id "${argument}".`;
		throw new SessionError("input", `${cause} Give a session file, a session's id or a project's folder.`);
	}
	tell(`Session: ${session.path}`);
	return session.path;
}
