/** The list of uncommitted files. */

import { fence, fitLines, oneLine } from "../../../src/index.ts";
import { fairShares } from "./fair-shares.ts";
import { type Groups, generatedFolder } from "./groups.ts";
import type { Change } from "./status.ts";

const MAX_LISTED = 1000;
const MAX_LISTED_IN_FOLDER = 3;
const FENCE_CHARS = 12;

/** A path on one line. One that plain text cannot carry is written as a JSON string. */
export function displayName(path: string): string {
	if (oneLine(path) === path && !/["`]/.test(path)) return path;
	const escaped = (char: string): string => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`;
	return JSON.stringify(path).replace(/[`\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g, escaped);
}

function line({ code, path, from, isConflict, isSubmodule }: Change): string {
	const note = isConflict ? " (conflict)" : isSubmodule ? " (submodule)" : "";
	return `${code} ${from ? `${displayName(from)} -> ` : ""}${displayName(path)}${note}`;
}

function generatedLines(changes: readonly Change[]): string[] {
	return [...Map.groupBy(changes, ({ path }) => generatedFolder(path) ?? path)].flatMap(([folder, files]) =>
		files.length > MAX_LISTED_IN_FOLDER ? `   ${displayName(folder)} (${files.length} files)` : files.map(line),
	);
}

/** One block a group, in the form of `git status --short`. Each counts the lines that did not fit. */
export function listChanges({ tracked, untracked, secret, generated }: Groups, budget: number): string {
	const block = (label: string, changes: readonly Change[], all?: readonly string[]) => ({
		label: `${label} (${changes.length}):`,
		lines: all?.slice(0, MAX_LISTED) ?? changes.slice(0, MAX_LISTED).map(line),
		count: (all ?? changes).length,
	});
	const blocks = [
		block("Changed", tracked),
		block("Untracked", untracked),
		block("Secret, never shown", secret),
		block("Generated, not in the diff", generated, generatedLines(generated)),
	].filter(({ count }) => count > 0);
	const frames = blocks.reduce((sum, { label }) => sum + label.length + FENCE_CHARS, 0);
	const texts = blocks.map(({ lines, count }) => fitLines(lines, Infinity, count - lines.length));
	const shares = fairShares(texts, budget - frames);
	return blocks
		.map(({ label, lines, count }, index) => {
			const [text = "", share = 0] = [texts[index], shares[index]];
			return `${label}\n${fence(text.length <= share ? text : fitLines(lines, share, count - lines.length))}`;
		})
		.join("\n");
}
