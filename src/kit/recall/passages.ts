/** Turns session entries into the passages that are searched, and the pages that are read. */
import { type Item, itemsOf } from "../../session/items.ts";
import type { SpanMessage } from "../../session/message.ts";
import { head, oneLine, plainText } from "../../text/plain-text.ts";
import type { LoggedPart } from "../log.ts";
import { commandOf, pathOf, RECALL_TOOL } from "../tools/calls.ts";

const PASSAGE_CHARS = 1500;
const PAGE_CHARS = 8000;
const LABEL_CHARS = 160;

/** Says whose an item is, or that it is not to be shown. */
export type Attribute = (item: Item) => Item | undefined;

/** One item of an entry, such as a tool's output. */
export interface Part {
	readonly label: string;
	readonly text: string;
	/** For what was read from a file: its path. */
	readonly file?: string;
	/** For a call: what came of it. */
	readonly result?: Part & { readonly id: string };
}

export interface Entry {
	readonly id: string;
	readonly timestamp: number;
	readonly parts: readonly Part[];
	/** The id of its session, where several are searched. */
	readonly session?: string;
}

/** A stretch of one part, short enough to rank and to quote from. */
export interface Passage {
	readonly entry: Entry;
	readonly part: Part;
	readonly text: string;
	/** Where it begins and ends in the part's text, which still has its terminal codes. */
	readonly start: number;
	readonly end: number;
	/** The page of its entry on which it stands. */
	readonly page: number;
}

/** Arguments as plain lines. In JSON, an escaped line break would glue an `n` to the next word. */
function argumentLines(value: unknown, name = ""): string[] {
	if (typeof value !== "object" || value === null) return [`${head(name, LABEL_CHARS)}: ${value}`];
	return Object.entries(value).flatMap(([key, inner]) => argumentLines(inner, Array.isArray(value) ? name : key));
}

function partOf(item: Item): Part {
	const { offset } = item.tool?.arguments ?? {};
	const subject = head(pathOf(item) ?? commandOf(item) ?? "", LABEL_CHARS) + (offset ? `, from line ${offset}` : "");
	const words = [item.failed && "failed", item.tool?.name ?? item.customType, item.kind, subject && `(${subject})`];
	const text = item.kind === "call" ? argumentLines(item.tool?.arguments).join("\n") : item.text;
	const file = item.tool?.name === "read" ? pathOf(item) : undefined;
	return { label: head(oneLine(words.filter(Boolean).join(" ")), LABEL_CHARS * 2), text, file };
}

function entriesOfTurn(turn: readonly SpanMessage[], attribute: Attribute): Entry[] {
	// The tool's own results would crowd out what they quote, and would outlive a context edit of it.
	const items = itemsOf(turn)
		.flatMap((item) => attribute(item) ?? [])
		.filter(({ tool }) => tool?.name !== RECALL_TOOL);
	// A result has the very arguments of its call.
	const results = new Map(items.filter(({ kind }) => kind !== "call").map((item) => [item.tool?.arguments, item]));
	const withResult = (item: Item): Part => {
		const result = item.kind === "call" ? results.get(item.tool?.arguments) : undefined;
		return { ...partOf(item), result: result && { ...partOf(result), id: result.entryId } };
	};
	return [...Map.groupBy(items, ({ entryId }) => entryId)].map(([id, own]) => ({
		id,
		timestamp: own[0]?.timestamp ?? 0,
		parts: own.map(withResult),
	}));
}

/** The logs of some parts of the history, as one entry. */
export function logEntry(id: string, parts: readonly LoggedPart[]): Entry {
	return {
		id,
		timestamp: parts[0]?.from ?? 0,
		parts: parts.map(({ number, firstEntryId, log }) => ({
			label: `a model's log of part ${number}, which starts at id ${oneLine(firstEntryId)}`,
			text: log ?? "None was written.",
		})),
	};
}

/** Lazily, one turn at a time: a result is labelled with the arguments of its call. */
export function* entriesOf(history: readonly SpanMessage[], attribute: Attribute): Generator<Entry> {
	let start = 0;
	for (const [index, { message }] of history.entries()) {
		if (message.role !== "assistant") continue;
		yield* entriesOfTurn(history.slice(start, index), attribute);
		start = index;
	}
	yield* entriesOfTurn(history.slice(start), attribute);
}

/** Ends a passage at a line's end if there is one in its second half, or else between words. */
function nextPiece(text: string, start: number): string {
	if (text.length - start <= PASSAGE_CHARS) return text.slice(start);
	const piece =
		head(text.slice(start, start + PASSAGE_CHARS * 2), PASSAGE_CHARS) || text.slice(start, start + PASSAGE_CHARS);
	const end = ["\n", " ", ",", "。"].map((mark) => piece.lastIndexOf(mark)).find((at) => at > PASSAGE_CHARS / 2);
	return end === undefined ? piece : piece.slice(0, end + 1);
}

export function* passagesOf(entry: Entry): Generator<Passage> {
	let page = 1;
	let used = 0;
	for (const part of entry.parts) {
		used += part.label.length;
		for (let start = 0; start < part.text.length; ) {
			const piece = nextPiece(part.text, start);
			used += piece.length;
			if (used > PAGE_CHARS) [page, used] = [page + 1, part.label.length + piece.length];
			yield { entry, part, page, start, end: start + piece.length, text: plainText(piece) };
			start += piece.length;
		}
	}
}
