/** Chooses the files whose changes are shown, and reads the start of each. Nothing here is masked yet. */
import { constants, lstatSync, type Stats } from "node:fs";
import { open, readlink } from "node:fs/promises";
import { homedir } from "node:os";
import { join, resolve, sep } from "node:path";
import { type Repository, readGit } from "./git.ts";
import type { Groups } from "./groups.ts";
import { emptyTree, readPatches } from "./patches.ts";
import { isSecretFile } from "./secret-files.ts";
import { type Change, type Status, UNTRACKED } from "./status.ts";

/** Larger files get a git of their own, so that they cannot use up the time of the small ones. */
const SMALL_FILE_BYTES = 256 * 1024;
const MAX_FILE_BYTES = 16 * 1024 * 1024;
export const MAX_CANDIDATES = 500;
/** Shorter lines, such as a closing brace, say nothing of where a file came from. */
const MIN_TELLING_LINE = 8;

/** A file's patch or first lines, or a note in their place. */
export interface Content {
	readonly change: Change;
	readonly text?: string;
	readonly note?: string;
	/** Of the whole change, such as `+12 -3`. */
	readonly counts?: string;
}

export interface Limits {
	readonly maxFiles: number;
	/** For each file. */
	readonly maxChars: number;
}

interface Candidate {
	readonly change: Change;
	readonly stats: Stats | undefined;
}

function inspect(root: string, change: Change): Candidate {
	try {
		return { change, stats: lstatSync(join(root, change.path)) };
	} catch {
		return { change, stats: undefined };
	}
}

/** Git has no counts for a file that it does not track. */
export function untrackedSize(root: string, change: Change): string | undefined {
	return change.code === UNTRACKED ? `${inspect(root, change).stats?.size ?? 0} bytes` : undefined;
}

/** Conflicts, then the most recently modified. Untracked files get a third of the places if there are too few. */
function choose(root: string, { tracked, untracked }: Groups, maxFiles: number): Candidate[] {
	const rank = ({ change, stats }: Candidate): number => (change.isConflict ? Number.MAX_VALUE : (stats?.mtimeMs ?? 0));
	const changed = tracked.slice(0, MAX_CANDIDATES).map((change) => inspect(root, change));
	const previews = untracked.slice(0, Math.max(Math.floor(maxFiles / 3), maxFiles - changed.length));
	return [
		...changed.sort((a, b) => rank(b) - rank(a)).slice(0, maxFiles - previews.length),
		...previews.map((change) => inspect(root, change)),
	];
}

/** A filter that we switched off may be the one that encrypts the file. */
async function filteredPaths(repository: Repository, candidates: readonly Candidate[]): Promise<Set<string>> {
	if (repository.filters.length === 0) return new Set();
	const input = candidates.map(({ change }) => `${change.path}\0`).join("");
	const fields = (await readGit(repository, ["check-attr", "-z", "--stdin", "filter"], input)).text.split("\0");
	return new Set(fields.filter((_path, at) => at % 3 === 0 && repository.filters.includes(fields[at + 2] ?? "")));
}

/** Git sees a move only once it is staged, so a moved secret file is known by the lines that it had. */
async function removedSecretLines(repository: Repository, { changes }: Status): Promise<Set<string>> {
	const removed = changes.filter(({ code, path, blob }) => blob && code.includes("D") && isSecretFile(path));
	if (removed.length === 0) return new Set();
	const { text } = await readGit(repository, ["cat-file", "--batch"], removed.map(({ blob }) => `${blob}\n`).join(""));
	const lines = text.split("\n").map((line) => line.trim());
	return new Set(lines.filter((line) => line.length >= MIN_TELLING_LINE));
}

function obstacle({ change, stats }: Candidate): string | undefined {
	if (!stats || stats.isSymbolicLink() || change.isSubmodule) return undefined;
	if (stats.isDirectory()) return change.code === UNTRACKED ? "a repository of its own" : undefined;
	if (!stats.isFile()) return "not a regular file";
	const isTooLarge = change.code !== UNTRACKED && stats.size > MAX_FILE_BYTES;
	return isTooLarge ? `too large to compare: ${stats.size} bytes` : undefined;
}

async function preview(root: string, { change, stats }: Candidate, maxChars: number): Promise<Content> {
	const path = join(root, change.path);
	// A repository of dotfiles has everything that the user owns as untracked files.
	if ((homedir() + sep).startsWith(join(resolve(root), sep)))
		return { change, note: "in the home directory, not shown" };
	try {
		if (stats?.isSymbolicLink()) return { change, note: "symlink, not followed", text: await readlink(path) };
		// The file may have become a link or a pipe since it was inspected.
		const file = await open(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
		const size = stats?.size ?? 0;
		// No character takes more than three bytes for each of its UTF-16 units.
		const wanted = size <= SMALL_FILE_BYTES ? size + 1 : maxChars * 3;
		const { buffer, bytesRead } = await file.read({ buffer: Buffer.alloc(wanted) }).finally(() => file.close());
		const read = new TextDecoder().decode(buffer.subarray(0, bytesRead));
		const text = read.slice(0, maxChars);
		if (text.includes("\0")) return { change, note: `binary, ${size} bytes` };
		const counts = size <= SMALL_FILE_BYTES ? `+${read.replace(/\n$/, "").split("\n").length}` : `${size} bytes`;
		return text ? { change, text, counts } : { change, note: "empty" };
	} catch {
		return { change, note: "unreadable" };
	}
}

async function diffs(
	repository: Repository,
	base: string,
	candidates: readonly Candidate[],
	maxChars: number,
): Promise<Content[]> {
	const batches = Map.groupBy(candidates, ({ change, stats }) =>
		change.from ? "renamed" : (stats?.size ?? 0) > SMALL_FILE_BYTES ? "large" : "small",
	);
	const read = async (batch: readonly Candidate[]): Promise<Content[]> => {
		const changes = batch.map(({ change }) => change);
		const patches = new Map<Change, string>();
		const note = await readPatches(repository, { base, changes, maxChars }, patches).then(
			() => "no net change",
			() => "git failed or ran out of time on this diff",
		);
		return changes.map((change) => (patches.has(change) ? { change, text: patches.get(change) } : { change, note }));
	};
	return (await Promise.all([...batches.values()].map(read))).flat();
}

export async function readContents(
	repository: Repository,
	status: Status,
	groups: Groups,
	{ maxFiles, maxChars }: Limits,
): Promise<Content[]> {
	const candidates = choose(repository.root, groups, maxFiles);
	if (candidates.length === 0) return [];
	const [filtered, secretLines, base] = await Promise.all([
		filteredPaths(repository, candidates),
		removedSecretLines(repository, status),
		status.commit ?? emptyTree(repository),
	]);
	const contents: (Content | Promise<Content>)[] = [];
	const tracked: Candidate[] = [];
	for (const candidate of candidates) {
		const { change } = candidate;
		const note = filtered.has(change.path) ? "needs a git filter, not compared" : obstacle(candidate);
		if (note) contents.push({ change, note });
		else if (change.code === UNTRACKED) contents.push(preview(repository.root, candidate, maxChars));
		else tracked.push(candidate);
	}
	const read = (await Promise.all([diffs(repository, base, tracked, maxChars), ...contents])).flat();
	repository.signal.throwIfAborted();
	const hideMovedSecret = (content: Content): Content => {
		const lines = secretLines.size > 0 ? (content.text ?? "").split("\n") : [];
		const isMoved = lines.some((line) => secretLines.has(line.replace(/^\+/, "").trim()));
		return isMoved ? { change: content.change, note: "has lines of a removed secret file, not shown" } : content;
	};
	const order = candidates.map(({ change }) => change);
	return read.sort((a, b) => order.indexOf(a.change) - order.indexOf(b.change)).map(hideMovedSecret);
}
