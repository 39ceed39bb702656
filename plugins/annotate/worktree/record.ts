/** The two sections on the worktree. */
import { existsSync } from "node:fs";
import { realpath } from "node:fs/promises";
import { join, relative, resolve } from "node:path";
import { head, messageOf, oneLine, type Run } from "../../../src/index.ts";
import { maskSecrets } from "../../../src/kit/index.ts";
import { committedSince } from "./commits.ts";
import { MAX_CANDIDATES, readContents, untrackedSize } from "./contents.ts";
import { type FileDiff, fileDiffOf, limitsFor, renderDiff } from "./diff.ts";
import { openRepository, type Repository } from "./git.ts";
import { type Groups, groupChanges, isGenerated } from "./groups.ts";
import { displayName, listChanges } from "./listing.ts";
import { otherCheckouts, placeOf } from "./other-checkouts.ts";
import { emptyTree, readCounts } from "./patches.ts";
import { readStatus, type Status } from "./status.ts";
import { withholdUnseen } from "./withhold.ts";

const UNSEEN_NOTE =
	"Lines that this conversation never showed are only counted. Read the file or run git diff for them.";

/** Not earlier than it is needed: the filters to switch off are those that the config has now. */
function repositoryOf({ session, signal }: Run): Promise<Repository> {
	return openRepository(session.cwd, signal);
}

async function statusOf(run: Run): Promise<Status> {
	return readStatus(await run.shared(repositoryOf));
}

function opening(status: Status, root: string, cwd: string): string {
	const { changes, isComplete } = status;
	return [
		placeOf(status),
		changes.length === 0 && "The worktree is clean.",
		changes.length > 0 && relative(root, cwd) !== "" && `Paths are relative to ${displayName(root)}.`,
		existsSync(join(root, ".gitmodules")) && "Edits inside submodules were not checked.",
		!isComplete && "Git listed more files than are counted here.",
	]
		.filter(Boolean)
		.join(" ");
}

async function countsOf(run: Run): Promise<ReadonlyMap<string, string>> {
	const [repository, { commit }] = [await run.shared(repositoryOf), await run.shared(statusOf)];
	return readCounts(repository, commit ?? (await emptyTree(repository))).catch(() => new Map());
}

/** The files that were read, then the others by their counts alone. */
async function seenDiffs(run: Run, { tracked, untracked }: Groups, read: readonly FileDiff[]): Promise<FileDiff[]> {
	const chosen = new Set(read.map(({ change }) => change));
	const { root } = await run.shared(repositoryOf);
	const others = [...tracked, ...untracked.slice(0, MAX_CANDIDATES)].filter((change) => !chosen.has(change));
	const unread = { header: [], lines: [], isPartial: false };
	const counted = others.map((change): FileDiff => ({ ...unread, change, counts: untrackedSize(root, change) }));
	const diffs = [...withholdUnseen(read, run.session), ...counted];
	const lacksCounts = ({ counts, note }: FileDiff): boolean => !counts && !note;
	const counts = diffs.some(lacksCounts) ? await run.shared(countsOf) : undefined;
	return diffs.map((diff) => (lacksCounts(diff) ? { ...diff, counts: counts?.get(diff.change.path) } : diff));
}

async function diffOf(run: Run, groups: Groups, room: number, fullDiff: boolean): Promise<string> {
	const limits = limitsFor(room, !fullDiff);
	const fileCount = groups.tracked.length + groups.untracked.length;
	// Counts are sure to be needed for files that are not read, so git can work on both at once.
	if (!fullDiff && groups.tracked.length > limits.maxFiles) run.shared(countsOf).catch(() => {});
	const contents = await readContents(await run.shared(repositoryOf), await run.shared(statusOf), groups, limits);
	const read = contents.map((content) => fileDiffOf(content, limits));
	if (fullDiff) return renderDiff(read, fileCount, room);
	const diffs = await seenDiffs(run, groups, read);
	const note = diffs.some(({ isWithheld }) => isWithheld) ? `${UNSEEN_NOTE}\n` : "";
	return note + (await renderDiff(diffs, fileCount, room - note.length));
}

async function groupsOf(run: Run): Promise<Groups> {
	// The masker's first call loads and compiles its rules, which takes about as long as git does.
	const [{ root }, { changes }] = await Promise.all([run.shared(repositoryOf), run.shared(statusOf), warmUp()]);
	return groupChanges(changes, root);
}

/** A failure is met again by the sections. */
export function askGit(run: Run): void {
	run.shared(groupsOf).catch(() => {});
}

export async function statusSection(run: Run, room: number): Promise<string> {
	try {
		const [groups, repository] = [await run.shared(groupsOf), await run.shared(repositoryOf)];
		const first = opening(await run.shared(statusOf), repository.root, run.session.cwd);
		const others = await otherCheckouts(repository, run, room / 2);
		return [first, listChanges(groups, room - first.length - others.length - 2), others].filter(Boolean).join("\n");
	} catch (error) {
		return unavailable(error, run);
	}
}

/** Nothing if the status has failed, and so says why. */
export async function diffSection(run: Run, room: number, fullDiff: boolean): Promise<string | undefined> {
	const groups = await run.shared(groupsOf).catch(() => undefined);
	if (!groups || groups.tracked.length + groups.untracked.length === 0) return undefined;
	return diffOf(run, groups, room, fullDiff).catch((error: unknown) => unavailable(error, run));
}

async function unavailable(error: unknown, run: Run): Promise<string> {
	run.signal.throwIfAborted();
	const [line = ""] = messageOf(error).trim().split("\n", 1);
	const reason = /spawn git ENOENT/.test(line)
		? "git is not installed or not on the PATH"
		: line.replace(/^(?:fatal|error): /i, "").replace(/(?<=^not a git repository) \(or any.*/, "");
	return `Worktree state unavailable: ${head(oneLine(await maskSecrets(reason)), 200)}. Do not assume that it is clean.`;
}

/** Loads the libraries that a record needs. */
export async function warmUp(): Promise<void> {
	await Promise.all([import("simple-git"), maskSecrets("warm-up")]);
}

/** The files that are uncommitted, or were committed since the session began. None if git cannot tell. */
export async function changedFiles(run: Run): Promise<string[]> {
	const { cwd, branch } = run.session;
	try {
		const repository = await run.shared(repositoryOf);
		const [{ changes }, committed] = await Promise.all([
			run.shared(statusOf),
			committedSince(repository, Date.parse(branch[0]?.timestamp ?? "")).catch(() => []),
		]);
		// Git gives the root without symlinks, and the session may know it by another name.
		const root = resolve(cwd, relative(await realpath(cwd), repository.root));
		const paths = [...committed, ...changes.flatMap(({ path, from }) => [path, from ?? []].flat())];
		return paths.filter((path) => !isGenerated(path)).map((path) => join(root, path));
	} catch {
		return [];
	}
}
