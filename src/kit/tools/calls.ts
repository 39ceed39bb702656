/** What the names and arguments of Pi's tools mean. */
import { isAbsolute, relative, resolve, sep } from "node:path";
import type { Item } from "../../session/items.ts";
import { head } from "../../text/plain-text.ts";

/** The name of the tool that searches what was compacted away. */
export const RECALL_TOOL = "recall";
/** No file system takes more, and Node resolves some longer paths in quadratic time. */
const LONGEST_PATH = 4096;
const PATH_ARGUMENTS = ["path", "file_path", "filePath", "file", "filename", "target_file", "relative_path"];
const LOOKUP_TOOLS: ReadonlySet<string | undefined> = new Set(["read", "grep", "find", "ls"]);

function stringArgument({ tool }: Item, names: readonly string[]): string | undefined {
	for (const name of names) {
		const value = tool?.arguments[name];
		if (typeof value === "string") return value;
	}
	return undefined;
}

/** Reading and searching: output that the agent can simply fetch again. */
export function isLookup(item: Pick<Item, "tool">): boolean {
	return LOOKUP_TOOLS.has(item.tool?.name);
}

/** The path that a call names, or the call that a result answers. */
export function pathOf(item: Item): string | undefined {
	const path = stringArgument(item, PATH_ARGUMENTS);
	return path && head(path, LONGEST_PATH);
}

/** The shell command of a call, or of the call that a result answers. */
export function commandOf(item: Item): string | undefined {
	return stringArgument(item, ["command"]);
}

/** One file has one name, whether a tool was given `src/a.ts`, `./src/a.ts` or the absolute path. */
export function displayPath(path: string, cwd: string): string {
	if (/^(?:~|[a-z]{2,20}:\/\/)/.test(path)) return path;
	const absolute = resolve(cwd, path);
	const inside = relative(cwd, absolute);
	return inside.split(sep, 1)[0] === ".." || isAbsolute(inside) ? absolute : inside;
}
