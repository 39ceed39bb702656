/**
 * Searches session files without an index. One pass notes which of the query's terms each line has; the most promising
 * lines are then read again, and ranked like a branch's own.
 */
import { open } from "node:fs/promises";
import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import { type AgentMessage, applyEdit, isSent, type SpanMessage, textOf } from "../../session/message.ts";
import { parseLine } from "../../session/project-files.ts";
import { stringsIn } from "../../text/fields.ts";
import { formatCount } from "../../text/format.ts";
import { head } from "../../text/plain-text.ts";
import { timeSlices } from "../time-slices.ts";
import { RECALL_TOOL } from "../tools/calls.ts";
import { pageOfHits } from "./hits.ts";
import { type Attribute, entriesOf, passagesOf } from "./passages.ts";
import { type Hit, hitIn, MOST_TERMS, QUERY_CHARS, type Query, queryOf } from "./ranking.ts";
import { damageNote, entryAt, type StoredSession, storedBranch, unreachableNote } from "./stored-branch.ts";
import { fold, queryTerms } from "./terms.ts";

/** So many entries are read again. */
const SHORTLIST = 80;
/** A text so many times longer needs twice as much of the query, since a long one has most words by chance. */
const LENGTH_FACTOR = 100_000;
/** Anything else is the same in every normal form, and much quicker to compare. */
const MAY_BE_COMPOSED = /[\xa0-\u2010\u2024-\u218f\u2460-\u24ff\u2e80-\uffff]/;

/** What is remembered of an entry. */
interface Line {
	readonly id: string;
	readonly position: number;
	readonly bytes: number;
	readonly startsTurn: boolean;
	/** For a context edit. */
	readonly targetId: string | undefined;
	/** A bit for each term that it has. */
	readonly terms: number;
	readonly hasPhrase: boolean;
}

interface Candidate {
	readonly session: StoredSession;
	readonly id: string;
	/** Its own line, or the edit that took its place. */
	readonly shown: Line;
	/** Its turn, which gives a result its call, and the edits of that. */
	readonly lines: readonly Line[];
}

function messageOf(entry: SessionEntry): AgentMessage | undefined {
	if (entry.type === "message")
		return { ...entry.message, content: (entry.message as { content?: unknown }).content ?? [] } as AgentMessage;
	const timestamp = Date.parse(entry.timestamp);
	if (entry.type === "custom_message") return { ...entry, role: "custom", timestamp };
	return entry.type === "branch_summary" && entry.summary ? { ...entry, role: "branchSummary", timestamp } : undefined;
}

/** It may hold more than can be shown, never less. */
function searchedText(entry: SessionEntry): string {
	const message = messageOf(entry);
	if (entry.type === "context_edit") return joined(entry.replacement);
	if (!message || message.role === "system" || !isSent(message)) return "";
	if (message.role === "bashExecution") return `${message.command}\n${message.output}`;
	if (message.role === "toolResult" && message.toolName === RECALL_TOOL) return "";
	if (message.role !== "assistant") return textOf(message);
	const said = (block: (typeof message.content)[number]): unknown =>
		block.type === "toolCall"
			? block.name !== RECALL_TOOL && block.arguments
			: block.type === "text"
				? block.text
				: block.thinking;
	return joined(message.content.map(said));
}

function joined(value: unknown): string {
	return [...stringsIn(value)].map(([, text]) => text).join("\n");
}

/** How rare each term is among the lines so far. */
class Counts {
	readonly #terms: readonly string[];
	readonly #counts: number[];
	readonly #phrase: RegExp;
	#lines = 0;

	constructor(text: string) {
		this.#terms = queryTerms(text).slice(0, MOST_TERMS - 1);
		this.#counts = this.#terms.map(() => 0);
		this.#phrase = queryOf(this, text).phrase;
	}

	note(entry: SessionEntry, position: number, bytes: number): Line {
		const text = searchedText(entry);
		const folded =
			Buffer.byteLength(text) > text.length && MAY_BE_COMPOSED.test(text) ? fold(text) : text.toLowerCase();
		let terms = 0;
		for (const [bit, term] of this.#terms.entries()) {
			if (!folded.includes(term)) continue;
			terms |= 1 << bit;
			this.#counts[bit] = (this.#counts[bit] ?? 0) + 1;
		}
		this.#lines++;
		const hasPhrase = terms === 2 ** this.#terms.length - 1 && this.#phrase.test(text);
		const startsTurn = entry.type === "message" && entry.message.role === "assistant";
		const targetId = entry.type === "context_edit" ? entry.targetId : undefined;
		return { id: entry.id, position, bytes, startsTurn, targetId, terms, hasPhrase };
	}

	weigh(text: string): Query["terms"][number] {
		const count = this.#counts[this.#terms.indexOf(text)] ?? this.#lines;
		return { text, weight: Math.log(1 + this.#lines / (1 + count)), isRare: false };
	}

	/** The best, and the latest among equals. */
	shortlist<Item extends { readonly shown: Line }>(items: readonly Item[]): Item[] {
		const weights = this.#terms.map((term) => this.weigh(term).weight);
		const scoreOf = ({ terms, hasPhrase, bytes }: Line): number =>
			(weights.reduce((sum, weight, bit) => sum + ((terms >> bit) & 1) * weight, 0) * (hasPhrase ? 4 : 1)) /
			Math.round(10 + (10 * Math.log(bytes)) / Math.log(LENGTH_FACTOR));
		const scored = items.map((item) => ({ item, score: scoreOf(item.shown) }));
		return scored
			.sort((a, b) => a.score - b.score)
			.slice(-SHORTLIST)
			.map(({ item }) => item);
	}
}

function candidatesIn(session: StoredSession, branch: readonly Line[], counts: Counts): Candidate[] {
	const edits = new Map(branch.flatMap((line) => (line.targetId ? [[line.targetId, line]] : [])));
	const matching = branch.flatMap((line, at) => {
		const shown = edits.get(line.id) ?? line;
		return shown.terms && !line.targetId ? { id: line.id, shown, at } : [];
	});
	return counts.shortlist(matching).map(({ id, shown, at }) => {
		let [start, end] = [at, at + 1];
		while (start > 0 && !branch[start]?.startsTurn) start--;
		while (end < branch.length && !branch[end]?.startsTurn) end++;
		const turn = branch.slice(start, end);
		return { session, id, shown, lines: [...turn, ...turn.flatMap((line) => edits.get(line.id) ?? [])] };
	});
}

async function turnOf({ session, lines }: Candidate): Promise<SessionEntry[]> {
	const file = await open(session.path);
	try {
		const entries: SessionEntry[] = [];
		for (const { position, bytes } of lines) {
			const { buffer } = await file.read(Buffer.alloc(bytes), 0, bytes, position);
			const entry = entryAt(parseLine(buffer), position);
			if (entry) entries.push(entry);
		}
		return entries;
	} finally {
		await file.close();
	}
}

function sentIn(turn: readonly SessionEntry[]): SpanMessage[] {
	const edits = new Map(
		turn.flatMap((entry) => (entry.type === "context_edit" ? [[entry.targetId, entry.replacement]] : [])),
	);
	return turn.flatMap((entry) => {
		const [message, edit] = [messageOf(entry), edits.get(entry.id)];
		if (!message || !isSent(message) || edit === null) return [];
		return { entryId: entry.id, message: edit ? applyEdit(message, edit) : message };
	});
}

/** One page of hits from `sessions`, which come oldest first. */
export async function searchSessions(
	sessions: readonly StoredSession[],
	asked: string,
	page: number,
	attribution: (entries: readonly SessionEntry[]) => Attribute,
	signal?: AbortSignal,
): Promise<string> {
	const text = head(asked, QUERY_CHARS);
	const counts = new Counts(text);
	const notes = new Set<string>();
	const unreadable = ({ path }: StoredSession): undefined => {
		signal?.throwIfAborted();
		notes.add(unreachableNote(path));
	};
	let candidates: Candidate[] = [];
	let damaged = 0;
	for (const session of sessions) {
		const read = await storedBranch(session, (...line) => counts.note(...line), signal).catch(() =>
			unreadable(session),
		);
		damaged += read?.damaged ?? 0;
		// A fork or a handoff repeats the entries of the session in which they were said.
		const known = new Set(candidates.flatMap(({ id, shown }) => [id, shown.id]));
		const found = candidatesIn(session, read?.branch ?? [], counts);
		const fresh = found.filter(({ shown }) => !session.header.parentSession || !known.has(shown.id));
		candidates = counts.shortlist([...candidates, ...fresh]);
	}

	const query = queryOf(counts, text);
	const pause = timeSlices();
	const hits: Hit[] = [];
	for (const candidate of candidates) {
		const turn = (await turnOf(candidate).catch(() => unreadable(candidate.session))) ?? [];
		const entry = entriesOf(sentIn(turn), attribution(turn)).find(({ id }) => id === candidate.id);
		let best: Hit | undefined;
		for (const passage of entry ? passagesOf({ ...entry, session: candidate.session.header.id }) : []) {
			const hit = hitIn(passage, query);
			if (hit.score > (best?.score ?? 0)) best = hit;
			await pause();
			signal?.throwIfAborted();
		}
		if (best) hits.push(best);
	}
	hits.sort((a, b) => b.score - a.score || b.passage.entry.timestamp - a.passage.entry.timestamp);
	const where = sessions.length === 1 ? "1 session" : `${formatCount(sessions.length)} sessions`;
	return [pageOfHits(hits, query, page, where), ...damageNote(damaged), ...notes].join("\n\n");
}
