/** The skills whose text a compaction takes out of the context. */
import { basename, dirname, resolve } from "node:path";
import { type Item, oneLine } from "../../../src/index.ts";
import { pathOf } from "../../../src/kit/index.ts";

const EXPANDED = /^<skill name="([^"\n]{1,200})" location="([^"\n]{1,4096})">\n/;

function skillOf(item: Item): { name: string; path: string } | undefined {
	if (item.kind === "user") {
		const [, name, path] = EXPANDED.exec(item.text) ?? [];
		return name && path ? { name, path } : undefined;
	}
	const path = item.kind === "result" && !item.failed && item.tool?.name === "read" ? pathOf(item) : undefined;
	return path && /(?:^|[\\/])SKILL\.md$/i.test(path) ? { name: basename(dirname(path)), path } : undefined;
}

/** One line for each skill that was last loaded before the cut, newest first. */
export function skillLines(items: readonly Item[], keptIds: ReadonlySet<string>, cwd: string): string[] {
	const lines = new Map<string, string | undefined>();
	for (const item of items.toReversed()) {
		const skill = skillOf(item);
		if (!skill || lines.has(resolve(cwd, skill.path))) continue;
		const line = oneLine(`- ${skill.name}: ${skill.path}`);
		lines.set(resolve(cwd, skill.path), keptIds.has(item.entryId) ? undefined : line);
	}
	return [...lines.values()].filter((line) => line !== undefined);
}
