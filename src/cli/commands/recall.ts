import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { setFlagsFromString } from "node:v8";
import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import type { Attribute } from "../../kit/recall/passages.ts";
import { searchSessions } from "../../kit/recall/project.ts";
import { type StoredSession, sourceOf, storedBranch, unreachableNote } from "../../kit/recall/stored-branch.ts";
import { attribution } from "../../kit/user-words/authors.ts";
import { SessionError } from "../../library/errors.ts";
import { handoffOf } from "../../session/checkpoints.ts";
import { headerOf, projectFiles } from "../../session/project-files.ts";
import { defineCommand } from "../command.ts";
import { print, tell } from "../terminal.ts";

/** Loading Pi takes more memory than the search, so it is asked only where its usual folder may be the wrong one. */
async function sessionDirOf(cwd: string): Promise<string> {
	const agentDir = process.env.PI_CODING_AGENT_DIR || join(homedir(), ".pi", "agent");
	const usual = join(agentDir, "sessions", `--${cwd.replace(/^[/\\]/, "").replace(/[/\\:]/g, "-")}--`);
	const settings = [agentDir, join(cwd, ".pi")].map((folder) => join(folder, "settings.json")).filter(existsSync);
	const isMoved =
		process.env.PI_CODING_AGENT_SESSION_DIR || settings.some((file) => readFileSync(file).includes("sessionDir"));
	if (!isMoved && existsSync(usual)) return usual;
	const { SessionManager } = await import("@earendil-works/pi-coding-agent");
	return SessionManager.create(cwd, (await import("../find-session.ts")).sessionDirFor(cwd)).getSessionDir();
}

async function withSources(argument: string, signal: AbortSignal): Promise<StoredSession[]> {
	const path = await (await import("../find-session.ts")).findSession(argument);
	const header = await headerOf(path);
	if (!header) throw new SessionError("input", `${path} cannot be read as a Pi session.`);
	const sessions: StoredSession[] = [];
	for (const handoff of (await storedBranch({ path, header }, handoffOf, signal)).branch) {
		const source = handoff && (await sourceOf(handoff, dirname(path)));
		if (source) sessions.push(source);
		else if (handoff) tell(unreachableNote(handoff.file));
	}
	return [...sessions, { path, header }];
}

function attributeIn(branch: readonly SessionEntry[]): Attribute {
	return attribution({ session: { branch }, shared: (create) => create(undefined as never) });
}

export default defineCommand({
	argument: "<query>...",
	flags: {
		all: { help: "Search all of this project's sessions" },
		session: { value: "file or id", help: "Search this one and those handed off to it, in place of the latest" },
		page: { value: "number", help: "The page of the hits" },
	},
	async run(first, { all, session, page = "1" }, signal, further) {
		const query = [first, ...further].join(" ").trim();
		if (!query) throw new SessionError("input", "Give some words to search for.");
		if (!/^[1-9]\d*$/.test(page)) throw new SessionError("input", `--page takes a number from 1, not "${page}".`);
		if (all && session) throw new SessionError("input", "Give --all or --session, not both.");
		// Every line is garbage at once, and V8 would answer that with 100 MB of room for more.
		setFlagsFromString("--semi-space-growth-factor=1");
		const cwd = process.cwd();
		const sessions = all
			? await projectFiles(cwd, await sessionDirOf(cwd), signal)
			: await withSources(session ?? ".", signal);
		if (sessions.length === 0) throw new SessionError("input", `Pi has no session for ${cwd}.`);
		print(await searchSessions(sessions, query, Number(page), attributeIn, signal));
	},
});
