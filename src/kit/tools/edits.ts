/** Which files a tool call changed, as far as the call and its result show. */

import { type Item, SHELL_TOOLS } from "../../session/items.ts";
import { fieldsOf, stringsIn } from "../../text/fields.ts";
import { head } from "../../text/plain-text.ts";
import { isLookup, pathOf } from "./calls.ts";

export const PI_EDIT_TOOLS: readonly unknown[] = ["edit", "write"];
const VERB =
	"(?:edit|writ|wrote|rewr|overwr|patch|replac|insert|append|creat|delet|remov|mov|renam|appl|sav|updat|modif|chang)";
const NAMED_FOR_CHANGE = new RegExp(`(?:^|[^a-z]|multi)${VERB}`, "i");
const REPORTS_CHANGE = new RegExp(
	String.raw`^\W{0,4}(?:success\w{0,8}\W{1,3})?(?:files? )?${VERB}(?:\w{0,4}(?:ed|en))?\b`,
	"i",
);
const NEW_CONTENT = /content|text$|edit|^ops$|^operations$|patch|diff|^new|replace|^lines$|^code/i;
const PATCHED_FILE = /^(?:\*\*\* (?:(?:Update|Add|Delete) File|Move to): |\+\+\+ b\/|§)([^\t\r\n]{1,4096})/gm;

/** Any one sign misleads: an editor tool can also view a file, and a search reports the text that it found. */
function signsOfChange({ kind, tool, text, details }: Item): number {
	const { diff, patch } = fieldsOf(details);
	const args = Object.entries(tool?.arguments ?? {});
	return [
		NAMED_FOR_CHANGE.test((tool?.name ?? "").replace(/(?<=[a-z])(?=[A-Z])/g, "_")),
		args.some(([name, value]) => NEW_CONTENT.test(name) || (typeof value === "string" && value.includes("\n"))),
		kind === "result" && (typeof (diff ?? patch) === "string" || REPORTS_CHANGE.test(head(text, 40))),
	].filter(Boolean).length;
}

function namedPaths(item: Item): string[] {
	const path = pathOf(item);
	if (path) return [path];
	return [...stringsIn(item.tool?.arguments)].flatMap(([key, text]) =>
		/^(?:path|file_?path|file)s?$/i.test(key)
			? head(text, 4096)
			: [...text.matchAll(PATCHED_FILE)].map(([, name = ""]) => name),
	);
}

/** The files that a call sets out to change, whether or not it succeeded. A shell command shows none. */
export function editedPaths(item: Item): string[] {
	const { name, arguments: args } = item.tool ?? {};
	if (!args || SHELL_TOOLS.includes(name) || isLookup(item) || (args.dryRun ?? args.dry_run) === true) return [];
	return PI_EDIT_TOOLS.includes(name) || signsOfChange(item) >= 2 ? namedPaths(item) : [];
}

/** Whether the item is a call that changes a file, or its result. */
export function isEdit(item: Item): boolean {
	return editedPaths(item).length > 0;
}

/** For `run.shared`: the absolute paths of files that git knows to have changed lately. `worktree` provides them. */
export async function filesChangedInGit(): Promise<readonly string[]> {
	return [];
}
