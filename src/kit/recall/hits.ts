/** One page of hits, in about 500 tokens. */
import { formatTime } from "../../text/format.ts";
import { fence, head, oneLine, plainText, shortLine, tail } from "../../text/plain-text.ts";
import { type Part, passagesOf } from "./passages.ts";
import { type Hit, hitIn, type Query } from "./ranking.ts";

const HITS_PER_PAGE = 5;
/** The best hit most often holds the answer, and the last ones only need to be recognised. */
const EXCERPT_CHARS = [400, 180, 100, 50, 50];
/** An excerpt goes on to the end of its line, where a value often stands, if that is this near. */
const LINE_END_CHARS = 120;
/** And back to its start, where a hash or a path does. */
const LINE_START_CHARS = 60;
const LABEL_CHARS = 80;
/** Of a long result, so many passages are searched for the part to show beside its call. */
const RESULT_PASSAGES = 40;

function excerptOf({ passage: { part, start, end }, at }: Hit, chars: number): string {
	const text = plainText(part.text.slice(start, end + chars + LINE_END_CHARS + 1));
	const earliest = Math.max(0, Math.floor(Math.min(at - chars / 4, text.length - chars)));
	const nextLine = earliest === 0 ? 0 : text.indexOf("\n", earliest - 1) + 1;
	const ownLine = text.lastIndexOf("\n", Math.max(0, earliest - 1)) + 1;
	const midLine =
		earliest - ownLine <= LINE_START_CHARS ? ownLine : text.length - tail(text, text.length - earliest).length;
	const from = nextLine >= earliest && nextLine <= at ? nextLine : midLine;
	const length = chars + Math.max(0, earliest - from);
	const longest = head(text.slice(from), length + LINE_END_CHARS);
	const lineEnd = `${longest}${from + longest.length === text.length ? "\n" : ""}`.indexOf(
		"\n",
		Math.max(chars, at - from),
	);
	const shown = head(longest, lineEnd < 0 ? length : lineEnd);
	return `${from + start > 0 ? "…" : ""}${shown.trimEnd()}${text.slice(from + shown.length).trim() ? "…" : ""}`;
}

/** Where the result has most of the query, or else how it ended. */
function outcomeOf(result: Part, query: Query, chars: number): string {
	const passages = passagesOf({ id: "", timestamp: 0, parts: [{ ...result, label: "" }] }).take(RESULT_PASSAGES);
	const [best] = passages
		.map((passage) => hitIn(passage, query))
		.toArray()
		.sort((a, b) => b.score - a.score);
	if (best && best.score > query.weight / 2) return excerptOf(best, chars);
	return (result.text.length > chars ? "…" : "") + tail(result.text, chars).trim();
}

function render(hit: Hit, query: Query, chars: number, position: number | undefined): string {
	const { entry, part, page } = hit.passage;
	const place = [
		entry.session ? `session ${oneLine(entry.session)} ·` : position && `#${position}`,
		formatTime(entry.timestamp),
	]
		.filter(Boolean)
		.join(" ");
	const heading = `id ${oneLine(entry.id)}${page > 1 ? `, page ${page}` : ""} · ${place} · ${shortLine(part.label, LABEL_CHARS)}`;
	if (!part.result) return `${heading}\n${fence(excerptOf(hit, chars))}`;
	const call = excerptOf(hit, part.result.text.length > chars / 2 ? chars / 2 : chars);
	const kind = part.result.label.startsWith("failed") ? "failed" : "result";
	const outcome = fence(outcomeOf(part.result, query, chars * 0.75));
	return `${heading}\n${fence(call)}\n→ ${kind}, id ${oneLine(part.result.id)}\n${outcome}`;
}

/** One place each for an entry, a call with its result, a file however often it was read, and a repeated text. */
function* distinct(hits: readonly Hit[]): Generator<Hit> {
	const seen = new Set<string>();
	for (const hit of hits) {
		const { entry, part } = hit.passage;
		const text = excerptOf(hit, 200) + tail(part.result?.text ?? "", 200);
		const ids = [entry.id, part.result?.id].map((id) => id && `id ${entry.session} ${id}`);
		const keys = [...ids, part.file && `file ${part.file}`, `text ${text}`];
		if (keys.some((key) => key && seen.has(key))) continue;
		for (const key of keys) if (key) seen.add(key);
		yield hit;
	}
}

export function pageOfHits(
	ranked: readonly Hit[],
	query: Query,
	page: number,
	where: string,
	positions?: ReadonlyMap<string, number>,
): string {
	const end = page * HITS_PER_PAGE;
	const hits = distinct(ranked)
		.take(end + 1)
		.toArray();
	if (hits.length === 0) return `No match in ${where}. Try other words, or part of a name.`;
	const shown = hits.slice(end - HITS_PER_PAGE, end);
	if (shown.length === 0) return `The hits end with page ${Math.ceil(hits.length / HITS_PER_PAGE)}.`;
	const more = hits.length > end ? ` More are on page ${page + 1}.` : "";
	const rendered = shown.map((hit, rank) =>
		render(hit, query, EXCERPT_CHARS[rank] ?? 0, positions?.get(hit.passage.entry.id)),
	);
	return [`Excerpts from ${where}, best first.${positions ? " A higher # came later." : ""}${more}`, ...rendered].join(
		"\n\n",
	);
}
