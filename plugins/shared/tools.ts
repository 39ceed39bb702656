/** What the names and arguments of Pi's tools mean. */
import type { Item } from "../../src/index.ts";

const EDIT_TOOLS: ReadonlySet<string | undefined> = new Set(["edit", "write", "apply_patch"]);
const LOOKUP_TOOLS: ReadonlySet<string | undefined> = new Set(["read", "grep", "find", "ls"]);

function stringArgument({ tool }: Item, ...names: string[]): string | undefined {
	return names.map((name) => tool?.arguments[name]).find((value) => typeof value === "string");
}

export function isEdit(item: Item): boolean {
	return EDIT_TOOLS.has(item.tool?.name);
}

/** Reading and searching: output that the agent can simply fetch again. */
export function isLookup(item: Item): boolean {
	return LOOKUP_TOOLS.has(item.tool?.name);
}

export function pathOf(item: Item): string | undefined {
	return stringArgument(item, "path", "file_path");
}

export function commandOf(item: Item): string | undefined {
	return stringArgument(item, "command");
}
