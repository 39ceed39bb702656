/** What `git status` reports. simple-git's own parser trims file names, so we read the NUL-separated form. */
import { type Repository, readGit } from "./git.ts";

export interface Change {
	/** Relative to the repository's root. */
	readonly path: string;
	/** The two letters of `git status --short`. */
	readonly code: string;
	/** The earlier path of a renamed file. */
	readonly from?: string;
	/** The file's content in the last commit or, if it has none there, in the index. */
	readonly blob?: string;
	readonly isConflict?: boolean;
	readonly isSubmodule?: boolean;
}

export interface Status {
	readonly branch: string | undefined;
	/** Missing before the first commit. */
	readonly commit: string | undefined;
	readonly changes: readonly Change[];
	/** False if git listed more than we read. */
	readonly isComplete: boolean;
}

export const UNTRACKED = "??";
/** How many fields precede the path, by the kind of record. */
const FIELDS: Readonly<Record<string, number>> = { "1": 8, "2": 9, u: 10 };

export async function readStatus(repository: Repository): Promise<Status> {
	const { text, isComplete } = await readGit(repository, [
		...["status", "--porcelain=v2", "-z", "--untracked-files=all", "--renames"],
		// With the branch there is always output. Without any, simple-git waits 50 ms for some.
		...["--branch", "--no-ahead-behind"],
		// To look inside a submodule, git would run the filters of that submodule's config.
		"--ignore-submodules=dirty",
	]);
	const headers = new Map<string | undefined, string | undefined>();
	const changes: Change[] = [];
	const records = text.split("\0").slice(0, -1).values();
	for (const record of records) {
		if (record.startsWith("? ")) {
			changes.push({ path: record.slice(2), code: UNTRACKED });
			continue;
		}
		const fields = record.split(" ");
		const [kind = "", code = "", submodule] = fields;
		if (kind === "#") headers.set(code, fields[2]);
		if (!FIELDS[kind]) continue;
		changes.push({
			path: fields.slice(FIELDS[kind]).join(" "),
			code: code.replaceAll(".", " "),
			from: kind === "2" ? records.next().value : undefined,
			blob: kind === "u" ? undefined : fields.slice(6, 8).find((id) => /[^0]/.test(id)),
			isConflict: kind === "u",
			isSubmodule: submodule?.startsWith("S"),
		});
	}
	const [branch, commit] = [headers.get("branch.head"), headers.get("branch.oid")];
	return {
		branch: branch === "(detached)" ? undefined : branch,
		commit: commit === "(initial)" ? undefined : commit,
		changes,
		isComplete,
	};
}
