/**
 * What a model wrote beside the summary is kept apart in `draft.data`. A step that rewrites the text, to scrub it for
 * one, must reach that too, so each step gets it at the end of the text.
 */
import type { Draft, Verdict } from "./data.ts";

function blocksOf({ blocks = [], data }: Draft): [name: string, content: string][] {
	return blocks.flatMap((name) => (data?.[name] ? [[name, String(data[name])]] : []));
}

function joined(draft: Draft): Draft {
	const blocks = blocksOf(draft).map(([name, content]) => `\n\n<${name}>\n${content}\n</${name}>`);
	return blocks.length > 0 ? { ...draft, text: draft.text + blocks.join("") } : draft;
}

/** `draft` is what a step made of the joined `given`. It may have changed a block in the text, in `data`, or in both. */
function parted(draft: Draft, given: Draft): Draft {
	let { text } = draft;
	const data = { ...draft.data };
	for (const [name, was] of blocksOf(given).reverse()) {
		const [opening, closing] = [`<${name}>\n`, `</${name}>`];
		const start = text.lastIndexOf(opening);
		const [content = "", ...after] = start < 0 ? [] : text.slice(start + opening.length).split(closing);
		if (start >= 0) text = `${text.slice(0, start).trimEnd()}${after.join(closing)}`;
		if (content.trim() !== was || !(name in data)) data[name] = content.trim();
	}
	return text === draft.text && !given.blocks ? draft : { blocks: given.blocks, ...draft, text, data };
}

/** The text of a draft that a step was given, without its blocks. */
export function ownText(draft: Draft): string {
	return parted(draft, draft).text;
}

/** The input for a step of `hook`, and what takes the blocks out of its output again. */
export function withBlocks(hook: string, input: unknown): [input: unknown, restore: (output: unknown) => unknown] {
	if (hook === "summarize.after") return [joined(input as Draft), (output) => parted(output as Draft, input as Draft)];
	if (!hook.startsWith("validate")) return [input, (output) => output];
	const verdict = input as Verdict;
	return [
		{ ...verdict, draft: joined(verdict.draft) },
		(output) => ({ ...(output as Verdict), draft: parted((output as Verdict).draft, verdict.draft) }),
	];
}
