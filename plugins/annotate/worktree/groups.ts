/** Sorts uncommitted files by what may be shown of them. */

import { lstatSync } from "node:fs";
import { join } from "node:path";
import { isSecretFile } from "./secret-files.ts";
import { type Change, UNTRACKED } from "./status.ts";

const GENERATED_FILE =
	/(?:[.-]lock\.(?:json|ya?ml|hcl)|\.lock(?:b|file)?|(?:^|\/)(?:npm-shrinkwrap\.json|go(?:\.work)?\.sum|Package\.resolved)|[.-](?:min|bundle|chunk)\.(?:[cm]?js|css)|\.(?:[cm]?[jt]s|css)\.map|\.(?:pyc|class|o|tsbuildinfo))$/i;
/** `build`, `out` and the like are also names of source folders, so they count only at the top of a package. */
const GENERATED_FOLDER =
	/^(?:(?:packages|apps|crates|libs|services)\/[^/]+\/|(?!(?:src|lib|tests?|scripts|tools|internal|pkg|cmd|docs|app)\/)[^/]+\/)?(?:build|out|target|coverage)\/|(?:^|\/)(?:dist|node_modules|__pycache__|\.(?:next|nuxt|svelte-kit|turbo|venv|gradle))\//;

const MOST_UNSORTED = 100;
const MOST_TIMED = 20_000;
const FIRST_FILES = 3;
const LATEST_FILES = 10;

export interface Groups {
	/** Conflicts first. */
	readonly tracked: Change[];
	/** Those in crowded folders last, so that a dump of files does not hide the one new source file. */
	readonly untracked: Change[];
	readonly secret: Change[];
	readonly generated: Change[];
}

/** The folder of build output that a path lies in. */
export function generatedFolder(path: string): string | undefined {
	const found = GENERATED_FOLDER.exec(path);
	return found ? path.slice(0, found.index + found[0].length) : undefined;
}

export function isGenerated(path: string): boolean {
	return GENERATED_FOLDER.test(path) || GENERATED_FILE.test(path);
}

function groupOf({ path, from, code }: Change): keyof Groups {
	if (isGenerated(path)) return "generated";
	if (isSecretFile(path) || (from && isSecretFile(from))) return "secret";
	return code === UNTRACKED ? "untracked" : "tracked";
}

/** Of more files than can be named, those that were changed last go first. */
function latestFirst(changes: Change[], root: string): Change[] {
	if (changes.length <= MOST_UNSORTED) return changes;
	const timeOf = ({ path, isConflict }: Change): number => {
		try {
			return isConflict ? Number.MAX_VALUE : lstatSync(join(root, path)).mtimeMs;
		} catch {
			return 0;
		}
	};
	const timed = changes.slice(0, MOST_TIMED).map((change) => ({ change, time: timeOf(change) }));
	const latest = timed.sort((a, b) => b.time - a.time).slice(0, LATEST_FILES);
	// The first few stay first: among untracked files, they are those that stand apart from a dump.
	return [...new Set([...changes.slice(0, FIRST_FILES), ...latest.map(({ change }) => change), ...changes])];
}

export function groupChanges(changes: readonly Change[], root: string): Groups {
	const conflictsFirst = changes.toSorted((a, b) => Number(!a.isConflict) - Number(!b.isConflict));
	const { tracked = [], untracked = [], secret = [], generated = [] } = Object.groupBy(conflictsFirst, groupOf);
	const folders = Map.groupBy(untracked, ({ path }) => path.slice(0, path.lastIndexOf("/") + 1));
	const crowdedLast = [...folders.values()].sort((a, b) => a.length - b.length).flat();
	return { tracked: latestFirst(tracked, root), untracked: latestFirst(crowdedLast, root), secret, generated };
}
