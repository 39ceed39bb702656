/** Sorts uncommitted files by what may be shown of them. */

import { isSecretFile } from "./secret-files.ts";
import { type Change, UNTRACKED } from "./status.ts";

const GENERATED_FILE =
	/(?:[.-]lock\.(?:json|ya?ml|hcl)|\.lock(?:b|file)?|(?:^|\/)(?:npm-shrinkwrap\.json|go(?:\.work)?\.sum|Package\.resolved)|[.-](?:min|bundle|chunk)\.(?:[cm]?js|css)|\.(?:[cm]?[jt]s|css)\.map|\.(?:pyc|class|o|tsbuildinfo))$/i;
/** `build`, `out` and the like are also names of source folders, so they count only at the top of a package. */
const GENERATED_FOLDER =
	/^(?:(?:packages|apps|crates|libs|services)\/[^/]+\/|(?!(?:src|lib|tests?|scripts|tools|internal|pkg|cmd|docs|app)\/)[^/]+\/)?(?:build|out|target|coverage)\/|(?:^|\/)(?:dist|node_modules|__pycache__|\.(?:next|nuxt|svelte-kit|turbo|venv|gradle))\//;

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

export function groupChanges(changes: readonly Change[]): Groups {
	const conflictsFirst = changes.toSorted((a, b) => Number(!a.isConflict) - Number(!b.isConflict));
	const { tracked = [], untracked = [], secret = [], generated = [] } = Object.groupBy(conflictsFirst, groupOf);
	const folders = Map.groupBy(untracked, ({ path }) => path.slice(0, path.lastIndexOf("/") + 1));
	return { tracked, untracked: [...folders.values()].sort((a, b) => a.length - b.length).flat(), secret, generated };
}
