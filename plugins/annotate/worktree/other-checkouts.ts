/** The work can lie outside the checkout that Pi runs in: in a linked worktree, or in another repository. */
import { existsSync, realpathSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { conversationOf, fitLines, head, itemsOf, oneLine, type Run } from "../../../src/index.ts";
import { commandOf, displayPath, editedPaths } from "../../../src/kit/index.ts";
import { openRepository, type Repository, readGit } from "./git.ts";
import { displayName } from "./listing.ts";
import { readStatus, type Status } from "./status.ts";

const LABEL = "That is this checkout alone. Others, which no diff here covers:";
const MOST_READ = 3;
const MOST_NAMED = 5;
const LATEST_ITEMS = 2000;

export function placeOf({ branch, commit }: Status): string {
	const place = branch ? `Branch ${head(oneLine(branch), 100)}` : "Detached HEAD";
	return commit ? `${place} at ${commit.slice(0, 12)}.` : `${place}, no commit yet.`;
}

function checkoutOf(folder: string): string | undefined {
	if (existsSync(join(folder, ".git"))) return realpathSync(folder);
	return dirname(folder) === folder ? undefined : checkoutOf(dirname(folder));
}

async function linkedWorktrees(repository: Repository): Promise<string[]> {
	const has = (name: string): boolean => existsSync(join(repository.root, ".git", name));
	if (has("HEAD") && !has("worktrees")) return [];
	const { text } = await readGit(repository, ["worktree", "list", "--porcelain"]);
	return text.match(/(?<=^worktree ).*/gm)?.filter((root) => existsSync(join(root, ".git"))) ?? [];
}

async function stateOf(root: string, { signal }: Run): Promise<string> {
	const status = await readStatus(await openRepository(root, signal));
	const { length } = status.changes;
	const names = status.changes.slice(0, MOST_NAMED).map(({ path }) => displayName(path));
	return `${placeOf(status)} ${length > 0 ? `Uncommitted (${length}): ${names.join(", ")}${length > MOST_NAMED ? ", …" : ""}` : "No changes."}`;
}

/** A line for each, or nothing. Only those that the agent's latest calls have edited or named are read. */
export async function otherCheckouts(repository: Repository, run: Run, budget: number): Promise<string> {
	const { cwd, context } = run.session;
	const items = [...run.history(), ...itemsOf(conversationOf(context))].slice(-LATEST_ITEMS).reverse();
	const edited = items.flatMap((item) => (item.kind === "result" && !item.failed ? editedPaths(item) : []));
	const folders = new Set(edited.map((path) => dirname(resolve(cwd, path))));
	const linked = await linkedWorktrees(repository);
	const named = linked.filter((root) => items.some((item) => commandOf(item)?.includes(basename(root))));
	const used = new Set([...[...folders].flatMap((folder) => checkoutOf(folder) ?? []), ...named]);
	const roots = [...new Set([...used, ...linked])].filter((root) => root !== repository.root);
	const lines = roots.map(async (root, at) => {
		const state = used.has(root) && at < MOST_READ && (await stateOf(root, run).catch(() => false));
		return `- ${displayName(displayPath(root, cwd))}: ${state || "Not checked."}`;
	});
	return roots.length > 0 ? `${LABEL}\n${fitLines(await Promise.all(lines), budget - LABEL.length - 1)}` : "";
}
