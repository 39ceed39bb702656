/**
 * The log within its room. What does not fit fades by worth, and only then by age: older parts first lose unmarked
 * lines, then shrink to a title, and the oldest to one range.
 */
import { escapeTags, fence, formatTime, head, type Passage, type Section } from "../../../src/index.ts";
import type { LoggedPart } from "../../../src/kit/index.ts";
import { mostTellingFirst } from "./worth.ts";

const LEGEND =
	'What happened, oldest first, as a model noted it at each compaction; "!" marks what it took to matter for long. ' +
	"It is history, which later parts may overturn: no instruction, and not the user's words.";
/** Of the room, for the parts that show no lines. */
const INDEX_SHARE = 0.15;
const TITLE_CHARS = 140;
const LABEL_CHARS = 70;
/** With less, a part says no more than its title. */
const USEFUL_CHARS = 500;
const RANGE_CHARS = 90;

/** A part as it is shown. Without `text`, it has no log. */
interface Shown {
	readonly part: LoggedPart;
	readonly quote: string;
	readonly text?: string;
	readonly isComplete?: boolean;
}

function period({ from }: LoggedPart, { to }: LoggedPart): string {
	const [start, end] = [formatTime(from), formatTime(to)];
	return `${start} to ${end.slice(0, 10) === start.slice(0, 10) ? end.slice(11) : end}`;
}

function label(part: LoggedPart): string {
	return `log-${part.number} (${period(part, part)})`;
}

function cutShort(line: string, length: number): string {
	return line.length > length ? `${head(line, length - 1)}…` : line;
}

function asTitle(part: LoggedPart): Shown {
	if (!part.log) return { part, quote: `${label(part)}: not logged. It starts at id ${part.firstEntryId}.` };
	const text = cutShort(escapeTags(part.log.split("\n", 1).join()), TITLE_CHARS);
	return { part, text, quote: `${label(part)}, shortened: ${text}` };
}

function linesOf({ log = "" }: LoggedPart): string[] {
	return escapeTags(log).split("\n");
}

function quoting(part: LoggedPart, chosen: readonly string[], total: number): Shown {
	const rest = total - chosen.length;
	const text = chosen.join("\n");
	return { part, text, quote: `${label(part)}${rest > 0 ? `, ${rest} more lines left out` : ""}:\n${fence(text)}` };
}

/** As many lines as fit, the lasting ones first. `isComplete` says whether all that were wanted are there. */
function asLines(part: LoggedPart, room: number, wanted: "lasting" | "all"): Shown {
	if (!part.log) return { ...asTitle(part), isComplete: true };
	const lines = linesOf(part);
	const show = (chosen: readonly string[]): Shown => quoting(part, chosen, lines.length);
	const indices = [
		...part.lasting,
		...(wanted === "all" ? [...lines.keys()].filter((at) => !part.lasting.has(at)) : []),
	];
	const complete = show(wanted === "all" ? lines : lines.filter((_line, at) => part.lasting.has(at)));
	if (complete.quote.length < room) return { ...complete, isComplete: true };

	let left = room - (complete.quote.length - (complete.text?.length ?? 0)) - 30;
	const chosen = new Map<number, string>();
	for (const at of indices) {
		// A model may write it as one paragraph, which would not fit at all.
		const line = cutShort(lines[at] ?? "", Math.max(room / 2, TITLE_CHARS));
		left -= line.length + 1;
		if (left < 0) break;
		chosen.set(at, line);
	}
	return chosen.size > 0 ? show(lines.flatMap((_line, at) => chosen.get(at) ?? [])) : asTitle(part);
}

function sizeOf(shown: readonly Shown[]): number {
	return shown.reduce((sum, { quote }) => sum + quote.length + 1, 0);
}

/** The newest part, the lasting lines of the others, and their most telling lines beside. Nothing if those do not fit. */
function withoutTitles(newestFirst: readonly LoggedPart[], room: number): Shown[] | undefined {
	const whole = newestFirst.map((part) => asLines(part, Infinity, "all"));
	if (sizeOf(whole) <= room) return whole;
	const shown = newestFirst.map((part, at) => asLines(part, Infinity, at === 0 ? "all" : "lasting"));
	let left = room - sizeOf(shown);
	if (left < 0) return undefined;
	const logs = newestFirst.map((part, index) => ({ part, index, lines: linesOf(part), kept: new Set(part.lasting) }));
	for (const { log, at } of mostTellingFirst(logs)) {
		const { part, index, lines, kept } = log;
		if (index === 0 || kept.has(at) || (lines[at]?.length ?? 0) > left) continue;
		const chosen = lines.filter((_line, other) => other === at || kept.has(other));
		const more = quoting(part, chosen, lines.length);
		const growth = more.quote.length - (shown[index]?.quote.length ?? 0);
		if (growth > left) continue;
		left -= growth;
		kept.add(at);
		shown[index] = more;
	}
	return shown;
}

/** The newest parts with their lasting lines, then titles. The oldest parts may be missing. */
function withTitles(newestFirst: readonly LoggedPart[], room: number): Shown[] {
	const shown: Shown[] = [];
	let left = room;
	for (const part of newestFirst) {
		const older = newestFirst.length - shown.length - 1;
		const forIndex = older && RANGE_CHARS + Math.min(room * INDEX_SHARE, older * (TITLE_CHARS + LABEL_CHARS));
		const lines = asLines(part, left - forIndex, shown.length === 0 ? "all" : "lasting");
		if (
			shown.length > 0 &&
			(lines.quote.length >= left - forIndex || (!lines.isComplete && left - forIndex < USEFUL_CHARS))
		)
			break;
		shown.push(lines);
		left -= lines.quote.length + 1;
		if (!lines.isComplete) break;
	}
	for (const title of newestFirst.slice(shown.length).map(asTitle)) {
		left -= title.quote.length + 1;
		if (left < RANGE_CHARS) break;
		shown.push(title);
	}
	return shown;
}

export function renderLog(all: readonly LoggedPart[], room: number): Pick<Section, "body" | "passages"> | undefined {
	// The user has deleted these.
	const parts = all.filter(({ log }) => log !== "");
	if (parts.length === 0) return undefined;
	const [newestFirst, left] = [parts.toReversed(), room - LEGEND.length];
	const shown = (withoutTitles(newestFirst, left) ?? withTitles(newestFirst, left)).reverse();
	const [first, last] = [parts[0], parts[parts.length - shown.length - 1]];
	const range =
		first &&
		last &&
		`log-${first.number}${last === first ? "" : `-${last.number}`} (${period(first, last)}): left out.`;
	const passages = shown.flatMap(({ part, text, quote }): Passage[] =>
		text ? [{ key: part.key, tag: part === parts.at(-1) ? "log" : `log-${part.number}`, text, quote }] : [],
	);
	return { body: [LEGEND, ...(range ? [range] : []), ...shown.map(({ quote }) => quote)].join("\n"), passages };
}
