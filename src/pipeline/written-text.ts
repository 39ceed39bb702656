import { isDeepStrictEqual } from "node:util";
import type { CompactionEntry } from "@earendil-works/pi-coding-agent";
import { type Layout, storedDetails } from "./record.ts";

/** The tags in which Pi and other extensions append what they computed: file lists, diffs and running jobs. */
const COMPUTED_TAG =
	/^<((?:[\w-]{0,40}[-_])?(?:files|diff|patch|worktree|terminals|processes|subagents|jobs|git[-_]stat(?:us|e))(?:[-_][\w-]{0,40})?|recorded)(?: [^\n>]{0,200})?\/?>/gm;

/** Removes the blocks that software appended to a summary, as far as their tags tell. */
export function withoutComputedBlocks(text: string): string {
	const unclosed = new Set<string>();
	let kept = "";
	let position = 0;
	for (const { 0: opening, 1: tag = "", index } of text.matchAll(COMPUTED_TAG)) {
		if (index < position || unclosed.has(tag)) continue;
		const closing = opening.endsWith("/>") ? opening : `</${tag}>`;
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

/** Frame tags in any text of ours are escaped, so this finds the computed sections and nothing else. */
export function sectionsIn(summary: string): Layout["sections"] {
	const tags = [...summary.matchAll(/^<recorded id="([\w.-]*)">|^<\/recorded>/gm)];
	return tags.flatMap(({ 1: id, index }, at) => {
		const closing = tags[at + 1];
		if (id === undefined || !closing || closing[1] !== undefined) return [];
		return { id, at: [index, closing.index + closing[0].length] as const };
	});
}

/** `recorded`, if it is still true of `summary`. After a step has moved the parts, all that is no section is text. */
export function layoutOf(summary: string, recorded: Layout | undefined): Layout {
	const sections = sectionsIn(summary);
	const [start = 0, end] = recorded?.text ?? [];
	const next = sections[0] ? sections[0].at[0] - 2 : summary.length;
	const isWhole = end === next && (start === 0 || summary.startsWith("\n\n", start - 2));
	const isLast = (sections.at(-1)?.at[1] ?? end) === summary.length;
	const isTrue = isWhole && isLast && isDeepStrictEqual(sections, recorded?.sections);
	return recorded && isTrue ? recorded : { v: 1, text: [0, summary.length], sections };
}

/** Where the written text of one of our checkpoints lies: in one range, unless a step has moved the parts. */
export function textRanges(summary: string, recorded: Layout | undefined): [number, number][] {
	const { text, sections } = layoutOf(summary, recorded);
	const edges = [text[0], ...sections.flatMap(({ at }) => (at[0] < text[1] ? at : [])), text[1]];
	return edges.flatMap((edge, index) => (index % 2 === 0 ? [[edge, edges[index + 1] ?? edge]] : []));
}

/**
 * What the summarizer wrote in a checkpoint, followed by the sections with the given ids. Ours record where that is; for
 * others, we go by their tags.
 */
export function writtenText(entry: CompactionEntry, sectionIds: readonly string[] = []): string {
	const { summary } = entry;
	const details = storedDetails(entry);
	if (!details) return withoutComputedBlocks(summary);
	const sections = sectionsIn(summary).filter(({ id }) => sectionIds.includes(id));
	return [
		...textRanges(summary, details.layout).map((range) => summary.slice(...range)),
		...sections.map(({ at }) => summary.slice(...at).replace(/^<\/?recorded.*/gm, "")),
	]
		.flatMap((part) => part.trim() || [])
		.join("\n\n");
}
