/** The start of each tracked file's diff against the last commit, staged and unstaged changes together. */
import { type Repository, readGit, streamGit } from "./git.ts";
import type { Change } from "./status.ts";

const NO_PROGRAMS = ["--no-ext-diff", "--no-textconv", "--ignore-submodules=dirty"];
/** `diff-index` reads none of the user's diff settings and, unlike `diff`, never refreshes the index. */
const DIFF = [
	...["diff-index", "--patch", "--no-color", ...NO_PROGRAMS],
	// A deleted file's content is in the last commit, and may just have moved into a secret file.
	"--irreversible-delete",
];
const HEADER = "\ndiff --git ";
const MAX_HEADER_CHARS = 32_768;
const ESCAPES = new Map([...'\x07\b\t\n\v\f\r"\\'].map((char, index) => [char, 'abtnvfr"\\'.charAt(index)]));

/** A path as git writes it in a diff. */
function quoted(path: string): string {
	const escaped = path.replace(
		/[^ -~\x80-\uffff]|["\\]/g,
		(char) => `\\${ESCAPES.get(char) ?? char.charCodeAt(0).toString(8).padStart(3, "0")}`,
	);
	return escaped === path ? path : `"${escaped}"`;
}

export async function emptyTree(repository: Repository): Promise<string> {
	return (await readGit(repository, ["hash-object", "-t", "tree", "/dev/null"])).text.trim();
}

/**
 * Fills `patches` with up to `maxChars` of each change, without the header line. A path given to git also matches a
 * folder of that name, so only the patches that were asked for are kept.
 */
export async function readPatches(
	repository: Repository,
	{ base, changes, maxChars }: { base: string; changes: readonly Change[]; maxChars: number },
	patches: Map<Change, string>,
): Promise<void> {
	const byHeader = new Map<string, Change>();
	for (const change of changes) {
		const { path, from = path } = change;
		for (const old of [path, from]) byHeader.set(`${quoted(`a/${old}`)} ${quoted(`b/${path}`)}`, change);
	}
	let current: Change | undefined;
	const keep = (text: string): void => {
		const kept = (current && patches.get(current)) ?? "";
		if (current && kept.length < maxChars) patches.set(current, kept + text.slice(0, maxChars - kept.length));
	};
	const take = (text: string): void => {
		const [rest = "", ...started] = text.split(HEADER);
		keep(rest);
		for (const patch of started) {
			const [header = ""] = patch.split("\n", 1);
			current = byHeader.get(header);
			keep(patch.slice(header.length));
		}
	};
	let pending = "\n";
	const onText = (text: string): boolean => {
		pending += text;
		// The last line may be the start of a header, unless it is too long for one.
		const lastLine = pending.lastIndexOf("\n");
		const end = lastLine < 0 || pending.length - lastLine > MAX_HEADER_CHARS ? pending.length : lastLine;
		take(pending.slice(0, end));
		pending = pending.slice(end);
		return true;
	};
	const paths = changes.flatMap(({ path, from }) => (from ? [from, path] : [path])).map((path) => `:(literal)${path}`);
	const renames = changes.some(({ from }) => from) ? "--find-renames" : "--no-renames";
	await streamGit(repository, [...DIFF, renames, base, "--", ...paths], onText);
}

/** `+12 -3` for each changed text file, by its present path. */
export async function readCounts(repository: Repository, base: string): Promise<Map<string, string>> {
	const { text } = await readGit(repository, ["diff-index", "--numstat", "-z", "--find-renames", ...NO_PROGRAMS, base]);
	const counts = new Map<string, string>();
	// A rename has no path after its counts, but two in fields of their own.
	for (const [, added, removed, path = ""] of text.matchAll(/([-\d]+)\t([-\d]+)\t(?:\0[^\0]*\0)?([^\0]*)\0/g)) {
		if (added !== "-") counts.set(path, `+${added} -${removed}`);
	}
	return counts;
}
