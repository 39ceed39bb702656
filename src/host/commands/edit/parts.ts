/** Takes a stored checkpoint apart into what the user can correct, and puts the corrected parts back in their places. */
import type { CompactionEntry } from "@earendil-works/pi-coding-agent";
import { labelled } from "../../../kit/user-words/ledger.ts";
import { type CarriedRecord, carriedOf, editableIn } from "../../../pipeline/carried.ts";
import type { Passage } from "../../../pipeline/data.ts";
import { type Layout, storedDetails } from "../../../pipeline/record.ts";
import { layoutOf, sectionsIn, textRanges } from "../../../pipeline/written-text.ts";
import type { Correction } from "../../../session/checkpoints.ts";
import { contain } from "../../../text/markdown.ts";
import { escapeTags } from "../../../text/plain-text.ts";

type Range = readonly [start: number, end: number];

/** The written text, a whole section, or a passage of one. */
export interface Part extends Pick<Correction, "section" | "key"> {
	/** Missing for the written text. */
	readonly tag?: string;
	readonly text: string;
	/** What a new text replaces: the first of these, while the others go. */
	readonly ranges: readonly Range[];
	/** For a passage: what stands before its text and fence. */
	readonly label?: string;
}

export interface Edited {
	readonly summary: string;
	readonly places: { readonly layout: Layout; readonly carried: CarriedRecord };
	readonly corrections: readonly Correction[];
	readonly isTextChanged: boolean;
}

/** The written text first. Another program's checkpoint is all text. */
export function partsOf(entry: CompactionEntry): Part[] {
	const { summary } = entry;
	const details = storedDetails(entry);
	const { editable, holds } = carriedOf(entry);
	const all: Range[] = details ? textRanges(summary, details.layout) : [[0, summary.length]];
	const ranges = all.filter((range, index) => index === 0 || summary.slice(...range).trim());
	const text = ranges.map((range) => summary.slice(...range).trim()).join("\n\n");
	const sections = sectionsIn(summary).flatMap(({ id: section, at: [start, end] }): Part[] => {
		if (!Object.hasOwn(editable, section)) return [];
		const passages = (editable[section] ?? []).map(({ key, tag, quote, text: at }) => {
			const label = summary.slice(quote[0], at[0]).replace(/\s(?:`{3,}\n)?$/, "");
			return { section, key, tag, label, text: summary.slice(...at), ranges: [quote] };
		});
		if (passages.length > 0) return passages;
		const [, heading = "", body = ""] = /^(.*\n\n.*\n)([\s\S]*)\n\n.*$/.exec(summary.slice(start, end)) ?? [];
		const from = start + heading.length;
		return body ? [{ section, tag: section, text: body, ranges: [[from, from + body.length]] }] : [];
	});
	return [{ section: holds, text, ranges }, ...sections];
}

function render({ tag, label }: Part, text: string, isOurs: boolean): string {
	if (label !== undefined) return text && labelled(label, text);
	// Pi's own text has no frame of ours to break.
	return tag ? contain(text) : isOurs ? contain(text, () => false) : escapeTags(text);
}

/** `texts` has the new text of each part. */
export function withParts(entry: CompactionEntry, parts: readonly Part[], texts: readonly string[]): Edited {
	const details = storedDetails(entry);
	const changes = parts.map((part, index) => {
		const now = texts[index] ?? "";
		const quote = now === part.text ? entry.summary.slice(...(part.ranges[0] as Range)) : render(part, now, !!details);
		return { ...part, now, quote, isChanged: now !== part.text };
	});
	const changed = changes.filter(({ isChanged }) => isChanged);
	const summary = changed
		.flatMap(({ ranges, quote }) => ranges.map((range, index) => ({ range, quote: index === 0 ? quote : "" })))
		.sort((a, b) => b.range[0] - a.range[0])
		.reduce((text, { range: [start, end], quote }) => {
			// A passage that goes takes its line break with it.
			return text.slice(0, start) + quote + text.slice(quote || text[end] !== "\n" ? end : end + 1);
		}, entry.summary);

	const sections = sectionsIn(summary);
	const start = layoutOf(entry.summary, details?.layout).text[0];
	const layout = layoutOf(summary, {
		v: 1,
		text: [start, sections[0] ? sections[0].at[0] - 2 : summary.length],
		sections,
	});
	const passagesOf = (id: string): Passage[] =>
		changes.flatMap(({ section, key, tag, now, quote }) =>
			section === id && key && tag && now ? { key, tag, text: now, quote } : [],
		);
	const carried = carriedOf(entry);
	// A section whose passages are all gone has nothing left to correct.
	const left = Object.keys(carried.editable).filter((id) =>
		changes.some(({ section, tag, now }) => section === id && tag && now),
	);
	const editable = editableIn(
		summary,
		left.map((id) => ({ id, passages: passagesOf(id) })),
	);
	return {
		summary,
		places: { layout, carried: { ...carried, editable } },
		corrections: changed.map(({ section, key, text: was, now }) => ({ section, key, was, now })),
		isTextChanged: !!changes[0]?.isChanged,
	};
}
