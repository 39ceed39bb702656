/** `details.carried`: what of a checkpoint goes on into later ones. It serves when its plugins are no longer loaded. */
import type { CompactionEntry } from "@earendil-works/pi-coding-agent";
import { escapeTags, plainText } from "../text/plain-text.ts";
import type { Passage, Section } from "./data.ts";
import { storedDetails } from "./record.ts";
import type { Outputs, Run } from "./run.ts";
import type { SectionDeclaration } from "./sections.ts";
import { sectionsIn } from "./written-text.ts";

type Range = readonly [start: number, end: number];

/** A {@link Passage} by its place in the summary. */
export interface PlacedPassage extends Pick<Passage, "key" | "tag"> {
	readonly quote: Range;
	readonly text: Range;
}

export interface CarriedRecord {
	readonly v: 1;
	/** The sections that `edit` offers, by id: whole, or passage by passage. */
	readonly editable: Readonly<Record<string, readonly PlacedPassage[]>>;
	/** The ids of those that were declared as carried. */
	readonly sections: readonly string[];
	/** See `Draft.holds`. */
	readonly holds?: string;
	/** The tool that a section speaks of, by its id. */
	readonly tools: Readonly<Record<string, string>>;
}

/** Checkpoints before 0.3.0 have no record. This is true of every one of them. */
const UNRECORDED: CarriedRecord = {
	v: 1,
	editable: { log: [], "user-words": [], "user-messages": [], "short-replies": [], "retained-identifiers": [] },
	sections: ["log", "user-words"],
	tools: { recall: "recall" },
};

/** Empty unless all are found: a later step may have rewritten the section. */
function placesOf(passages: readonly Passage[], summary: string, [start, end]: Range): PlacedPassage[] {
	let from = start;
	const placed: PlacedPassage[] = [];
	for (const { key, tag, ...passage } of passages) {
		const [quote = "", text = ""] = [passage.quote, passage.text].map((one) => escapeTags(plainText(one)));
		const at = summary.indexOf(`\n${quote}\n`, from) + 1;
		// The text ends its quote, or the line before the closing fence.
		const within = quote.endsWith(text) ? quote.length - text.length : quote.lastIndexOf(`${text}\n`);
		if (at === 0 || at >= end || within < 0) return [];
		from = at + quote.length;
		placed.push({ key, tag, quote: [at, from], text: [at + within, at + within + text.length] });
	}
	return placed;
}

/** Where the passages of the sections lie in `summary`. */
export function editableIn(
	summary: string,
	sections: readonly Pick<Section, "id" | "passages">[],
): CarriedRecord["editable"] {
	const found = sectionsIn(summary).flatMap(({ id, at }) => {
		const passages = sections.find((section) => section.id === id)?.passages;
		return passages ? [[id, placesOf(passages, summary, at)]] : [];
	});
	return Object.fromEntries(found);
}

export function carriedRecord(
	summary: string,
	{ draft, sections }: Outputs,
	declared: readonly SectionDeclaration[],
): CarriedRecord {
	return {
		v: 1,
		editable: editableIn(summary, sections),
		sections: declared.flatMap(({ id, carried }) => (carried ? id : [])),
		holds: draft.holds,
		tools: Object.fromEntries(declared.flatMap(({ id, tool }) => (tool ? [[id, tool]] : []))),
	};
}

/** Nothing is known to be carried in a checkpoint that is not ours, or is of a newer format. */
export function carriedOf(entry: CompactionEntry): CarriedRecord {
	const details = storedDetails(entry);
	const record = details && ((details.carried as CarriedRecord | undefined) ?? UNRECORDED);
	return record?.v === 1 ? record : { v: 1, editable: {}, sections: [], tools: {} };
}

/** The ids of the sections that `entry` carries, and that none of the `declared` ones carries on. */
export function orphansOf(entry: CompactionEntry, declared: Run["declared"]): string[] {
	const { sections } = carriedOf(entry);
	return sectionsIn(entry.summary)
		.map(({ id }) => id)
		.filter((id) => sections.includes(id) && !declared.some((one) => one.id === id));
}

/** The ids of the sections that the checkpoint in force carries, and that no plugin of this pipeline carries on. */
export function orphanedSections({ session, declared }: Run): string[] {
	const entry = session.context[0]?.sourceEntry;
	return entry?.type === "compaction" ? orphansOf(entry, declared) : [];
}
