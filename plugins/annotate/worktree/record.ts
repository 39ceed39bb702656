/** The two sections on the worktree. */
import { existsSync } from "node:fs";
import { join, relative } from "node:path";
import { head, messageOf, oneLine, type Run, type Section } from "../../../src/index.ts";
import { maskSecrets } from "../../shared/secrets.ts";
import { readContents } from "./contents.ts";
import { limitsFor, renderDiff } from "./diff.ts";
import { openRepository, type Repository } from "./git.ts";
import { groupChanges } from "./groups.ts";
import { displayName, listChanges } from "./listing.ts";
import { readStatus, type Status } from "./status.ts";

const STATUS_SHARE = 0.015;
const STATUS_CEILING = 8000;
/** Enough for the opening line and a count of each group, however small the window. */
const STATUS_FLOOR = 450;
const DIFF_SHARE = 0.0625;
const STATUS = { id: "git-status", title: "Uncommitted files" };
const DIFF = { id: "diff", title: "Uncommitted diff" };

function opening({ branch, commit, changes, isComplete }: Status, root: string, cwd: string): string {
	const place = branch ? `Branch ${head(oneLine(branch), 100)}` : "Detached HEAD";
	return [
		commit ? `${place} at ${commit.slice(0, 12)}.` : `${place}, no commit yet.`,
		changes.length === 0 && "The worktree is clean.",
		changes.length > 0 && relative(root, cwd) !== "" && `Paths are relative to ${displayName(root)}.`,
		existsSync(join(root, ".gitmodules")) && "Edits inside submodules were not checked.",
		!isComplete && "Git listed more files than are counted here.",
	]
		.filter(Boolean)
		.join(" ");
}

async function record(run: Run, maxChars: number, opened: Repository | undefined): Promise<Section[]> {
	const { cwd } = run.session;
	const repository = opened ? { ...opened, signal: run.signal } : await openRepository(cwd, run.signal);
	// The masker's first call loads and compiles its rules, which takes about as long as git does.
	const [status] = await Promise.all([readStatus(repository), maskSecrets("warm-up")]);
	const groups = groupChanges(status.changes);
	const budget = Math.max(STATUS_FLOOR, run.room(STATUS_SHARE, STATUS_CEILING));
	const first = opening(status, repository.root, cwd);
	const files = { ...STATUS, body: `${first}\n${listChanges(groups, budget - first.length - 1)}`.trim(), budget };

	const fileCount = groups.tracked.length + groups.untracked.length;
	if (fileCount === 0 || maxChars === 0) return [files];
	const room = run.room(DIFF_SHARE, maxChars);
	const body = await readContents(repository, status, groups, limitsFor(room))
		.then((contents) => renderDiff(contents, fileCount, room))
		.catch((error: unknown) => unavailable(error, run));
	return [files, { ...DIFF, body, budget: room }];
}

async function unavailable(error: unknown, run: Run): Promise<string> {
	run.signal.throwIfAborted();
	const [line = ""] = messageOf(error).trim().split("\n", 1);
	const reason = /spawn git ENOENT/.test(line)
		? "git is not installed or not on the PATH"
		: line.replace(/^(?:fatal|error): /i, "").replace(/(?<=^not a git repository) \(or any.*/, "");
	return `Worktree state unavailable: ${head(oneLine(await maskSecrets(reason)), 200)}. Do not assume that it is clean.`;
}

/** Does ahead of time what does not depend on the files: loading the masker and finding the repository. */
export async function prepare({ session, signal }: Run): Promise<Repository> {
	const [repository] = await Promise.all([openRepository(session.cwd, signal), maskSecrets("warm-up")]);
	return repository;
}

export async function worktreeSections(run: Run, maxChars: number, opened: Repository | undefined): Promise<Section[]> {
	try {
		return await record(run, maxChars, opened);
	} catch (error) {
		return [{ ...STATUS, body: await unavailable(error, run), budget: STATUS_FLOOR }];
	}
}
