/** Answers searches and reads, from an index that follows the branch. */
import { isDeepStrictEqual } from "node:util";
import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import { historyOf } from "../../session/messages.ts";
import { head } from "../../text/plain-text.ts";
import { loggedParts } from "../log.ts";
import { timeSlices } from "../time-slices.ts";
import { compactedHistory } from "../tools/recall.ts";
import { pageOfHits } from "./hits.ts";
import { PassageIndex } from "./passage-index.ts";
import { type Attribute, type Entry, entriesOf, logEntry, type Passage, passagesOf } from "./passages.ts";
import { QUERY_CHARS, queryOf, rankedHits, scan } from "./ranking.ts";
import { readEntry } from "./read.ts";

/** An index takes up to 17 bytes a character. What is beyond these is only scanned, for the query word for word and its rare words. */
const MOST_ENTRY_CHARS = 2_500_000;
const MOST_INDEXED_CHARS = 12_000_000;

type Branch = readonly SessionEntry[];

/** What is out of the agent's sight beyond that which the branch's latest compaction replaced. */
export interface Reach {
	/** The cut of a checkpoint which the agent has seen, but the branch does not hold yet. */
	readonly newerCut?: string;
	readonly cleared?: ReadonlySet<string>;
	readonly hidesThinking?: boolean;
}

/** The latest compaction fixes what was compacted away, and the latest context edit how it reads. */
function versionOf(branch: Branch, { newerCut, cleared, hidesThinking }: Reach): string {
	const latest = (type: SessionEntry["type"]): string | undefined => branch.findLast((one) => one.type === type)?.id;
	const lastCleared = cleared && [...cleared].at(-1);
	return JSON.stringify([
		// This changes when an earlier session's file goes or comes back.
		branch.findLastIndex(({ type }) => type === "compaction"),
		latest("compaction"),
		latest("context_edit"),
		newerCut,
		cleared?.size,
		lastCleared,
		hidesThinking,
	]);
}

export class Archive {
	readonly #index = new PassageIndex();
	readonly #indexed = new Map<string, { readonly entry: Entry; readonly passages: readonly Passage[] }>();
	#unindexed: Entry[] = [];
	#positions = new Map<string, number>();
	#version: string | undefined;
	#busy: Promise<unknown> = Promise.resolve();
	readonly #attribution: (branch: Branch) => Attribute;

	constructor(attribution: (branch: Branch) => Attribute = () => (item) => item) {
		this.#attribution = attribution;
	}

	/** Parallel calls take turns, so that none sees a half-updated index. */
	search(branch: Branch, query: string, page: number, signal?: AbortSignal, reach: Reach = {}): Promise<string> {
		const answer = this.#busy.then(async () => {
			await this.#follow(branch, reach, signal);
			return this.#answer(head(query, QUERY_CHARS), page);
		});
		this.#busy = answer.catch(() => {});
		return answer;
	}

	read(branch: Branch, id: string, page: number, reach: Reach = {}): string {
		return readEntry(branch, id, page, this.attribute(branch, reach));
	}

	attribute(branch: Branch, { hidesThinking }: Reach): Attribute {
		const attribute = this.#attribution(branch);
		return (item) => (hidesThinking && item.kind === "thinking" ? undefined : attribute(item));
	}

	#answer(text: string, page: number): string {
		if (this.#indexed.size + this.#unindexed.length === 0) return "Nothing has been compacted away on this branch.";
		const query = queryOf(this.#index, text);
		const hits = query.terms.length > 0 ? rankedHits(this.#index, query, scan(this.#unindexed, query)) : [];
		return pageOfHits(hits, query, page, "the compacted history", this.#positions);
	}

	/** Indexes only what differs from last time. A cancelled update keeps the entries that it finished. */
	async #follow(branch: Branch, reach: Reach, signal?: AbortSignal): Promise<void> {
		const version = versionOf(branch, reach);
		if (version === this.#version) return;
		this.#version = undefined;
		const pause = timeSlices();
		const drop = async (id: string): Promise<void> => {
			for (const passage of this.#indexed.get(id)?.passages ?? []) {
				this.#index.remove(passage);
				await pause();
			}
			this.#indexed.delete(id);
		};
		const gone = new Set(this.#indexed.keys());
		const { newerCut, cleared } = reach;
		const compacted = newerCut ? historyOf({ branch }, newerCut) : compactedHistory(branch);
		const ids = new Set([...compacted.map(({ entryId }) => entryId), ...(cleared ?? [])]);
		const history = cleared?.size ? historyOf({ branch }) : compacted;
		const logs = loggedParts(branch).flatMap((part) => (part.log ? logEntry(`log-${part.number}`, [part]) : []));
		const entries = entriesOf(history, this.attribute(branch, reach)).filter(({ id }) => ids.has(id));
		const all = function* (): Generator<Entry> {
			yield* entries;
			yield* logs;
		};
		this.#positions = new Map(history.map(({ entryId }, at) => [entryId, at + 1]));
		this.#unindexed = [];
		let room = MOST_INDEXED_CHARS;
		for (const entry of all()) {
			const chars = entry.parts.reduce((sum, { text }) => sum + text.length, 0);
			if (chars > Math.min(room, MOST_ENTRY_CHARS)) {
				this.#unindexed.push(entry);
				continue;
			}
			room -= chars;
			await pause();
			signal?.throwIfAborted();
			gone.delete(entry.id);
			if (isDeepStrictEqual(this.#indexed.get(entry.id)?.entry, entry)) continue;
			await drop(entry.id);
			const passages: Passage[] = [];
			for (const passage of passagesOf(entry)) {
				this.#index.add(passage);
				passages.push(passage);
				await pause();
			}
			this.#indexed.set(entry.id, { entry, passages });
		}
		for (const id of gone) {
			signal?.throwIfAborted();
			await drop(id);
		}
		this.#version = version;
	}
}
