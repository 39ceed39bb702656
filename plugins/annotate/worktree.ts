import { existsSync } from "node:fs";
import { join, relative } from "node:path";
import { Type } from "typebox";
import { definePlugin, head, messageOf, oneLine, type Run, type Section } from "../../src/index.ts";
import { maskSecrets } from "../shared/secrets.ts";
import { readContents } from "./worktree/contents.ts";
import { limitsFor, renderDiff } from "./worktree/diff.ts";
import { openRepository } from "./worktree/git.ts";
import { groupChanges } from "./worktree/groups.ts";
import { displayName, listChanges } from "./worktree/listing.ts";
import { readStatus, type Status } from "./worktree/status.ts";

const STATUS_SHARE = 0.015;
const STATUS_CEILING = 8000;
/** Enough for the opening line and a count of each group, however small the window. */
const STATUS_FLOOR = 450;
const DIFF_SHARE = 0.0625;
/** By then the requests are on their way, and Pi has nothing to do but wait. */
const PRELOAD_DELAY_MS = 150;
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

/** Loads the libraries while the model writes. Should that fail, the record will say so. */
function preload(): void {
	void Promise.allSettled([import("simple-git"), maskSecrets("warm-up")]);
}

async function record(run: Run, maxChars: number): Promise<Section[]> {
	const { cwd } = run.session;
	const repository = await openRepository(cwd, run.signal);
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

/** Records the uncommitted files and a bounded, masked diff of them, or says why it could not. */
export default definePlugin({
	name: "worktree",
	options: Type.Object({
		maxChars: Type.Integer({
			default: 16_000,
			minimum: 0,
			description: "The most characters for the diff and the previews of untracked files. 0 lists the files only.",
		}),
	}),
	apply(hooks, { maxChars }) {
		hooks.summarize.before(() => void setTimeout(preload, PRELOAD_DELAY_MS).unref());
		hooks.annotate.tap(async (sections, run) => {
			try {
				return [...sections, ...(await record(run, maxChars))];
			} catch (error) {
				return [...sections, { ...STATUS, body: await unavailable(error, run), budget: STATUS_FLOOR }];
			}
		});
	},
});
