import type { CompactionEntry } from "@earendil-works/pi-coding-agent";
import { storedDetails } from "./record.ts";

/** The tags in which Pi and other extensions append what they computed: file lists, diffs and running jobs. */
const COMPUTED_TAG =
	/^<((?:[\w-]{0,40}[-_])?(?:files|diff|patch|worktree|terminals|processes|subagents|jobs|status|state)(?:[-_][\w-]{0,40})?|recorded)(?: [^\n>]{0,200})?(\/?)>/gm;

/** Removes the blocks that software appended to a summary, as far as their tags tell. */
export function withoutComputedBlocks(text: string): string {
	const unclosed = new Set<string>();
	let kept = "";
	let position = 0;
	for (const { 0: opening, 1: tag = "", 2: selfClosing, index } of text.matchAll(COMPUTED_TAG)) {
		if (index < position || unclosed.has(tag)) continue;
		const closing = selfClosing || opening.endsWith("/>") ? opening : `</${tag}>`;
		const end = text.indexOf(closing, index);
		if (end < 0) {
			// Each unclosed name costs a scan to the end, so a text full of them is left alone.
			if (unclosed.add(tag).size > 16) break;
			continue;
		}
		kept += text.slice(position, index);
		position = end + closing.length;
	}
	return (kept + text.slice(position)).trim();
}

/** What the summarizer wrote in a checkpoint. Ours record where that is; for others, we go by their tags. */
export function writtenText(entry: CompactionEntry): string {
	const layout = storedDetails(entry)?.layout;
	return layout ? entry.summary.slice(...layout.text) : withoutComputedBlocks(entry.summary);
}
