/** Answers searches and reads, from an index that follows the branch. */
import { isDeepStrictEqual } from "node:util";
import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import { fence, formatTime, head, historyOf, oneLine } from "../../../src/index.ts";
import { compactedHistory, timeSlices } from "../../../src/kit/index.ts";
import { PassageIndex } from "./passage-index.ts";
import { type Attribute, type Entry, entriesOf, type Passage, passagesOf } from "./passages.ts";
import { type Hit, rankedHits } from "./ranking.ts";

const HITS_PER_PAGE = 5;
const QUERY_CHARS = 500;

type Branch = readonly SessionEntry[];

/** What is out of the agent's sight beyond that which the branch's latest compaction replaced. */
export interface Reach {
	/** The cut of a checkpoint which the agent has seen, but the branch does not hold yet. */
	readonly newerCut?: string;
	readonly cleared?: ReadonlySet<string>;
}

function timeOf({ timestamp }: Entry): string {
	return `${formatTime(timestamp)} UTC`;
}

function renderHit({ passage: { entry, part, page }, excerpt }: Hit): string {
	return `id ${oneLine(entry.id)}${page > 1 ? `, page ${page}` : ""} · ${timeOf(entry)} · ${part.label}\n${fence(excerpt)}`;
}

/** The latest compaction fixes what was compacted away, and the latest context edit how it reads. */
function versionOf(branch: Branch, { newerCut, cleared }: Reach): string {
	const latest = (type: SessionEntry["type"]): string | undefined => branch.findLast((one) => one.type === type)?.id;
	return JSON.stringify([
		latest("compaction"),
		latest("context_edit"),
		newerCut,
		cleared?.size,
		cleared && [...cleared].at(-1),
	]);
}

export class Archive {
	readonly #index = new PassageIndex();
	readonly #indexed = new Map<string, { readonly entry: Entry; readonly passages: readonly Passage[] }>();
	#version: string | undefined;
	#busy: Promise<unknown> = Promise.resolve();
	readonly #attribution: () => Attribute;

	constructor(attribution: () => Attribute = () => (item) => item) {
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

	/** One page of any entry on the branch. It needs no index. */
	read(branch: Branch, id: string, page: number): string {
		const history = historyOf({ branch });
		const at = history.findIndex(({ entryId }) => entryId === id);
		const call = history.findLastIndex(({ message }, index) => index <= at && message.role === "assistant");
		const entry = [...entriesOf(history.slice(Math.max(0, call), at + 1), this.#attribution())].find(
			(one) => one.id === id,
		);
		const name = JSON.stringify(head(oneLine(id), 40));
		if (!entry) throw new Error(`This branch has no readable entry ${name}. Search with \`query\` to get an id.`);
		const passages = [...passagesOf(entry)];
		const pages = passages.at(-1)?.page ?? 1;
		if (page > pages) throw new Error(`Entry ${name} ends with page ${pages}.`);
		const shown = passages.filter((passage) => passage.page === page);
		const parts = [...Map.groupBy(shown, ({ part }) => part)].map(
			([{ label }, own]) => `${label}\n${fence(own.map(({ text }) => text).join(""))}`,
		);
		const heading = `id ${oneLine(id)} · ${timeOf(entry)} · page ${page} of ${pages}`;
		return [heading, ...(parts.length > 0 ? parts : ["It has no text."])].join("\n\n");
	}

	#answer(query: string, page: number): string {
		if (this.#indexed.size === 0) return "Nothing has been compacted away on this branch.";
		const hits: Hit[] = [];
		const end = page * HITS_PER_PAGE;
		for (const hit of rankedHits(this.#index, query)) if (hits.push(hit) > end) break;
		if (hits.length === 0) return "No match in the compacted history. Try other words, or part of a name.";
		const shown = hits.slice(end - HITS_PER_PAGE, end);
		if (shown.length === 0) return `The hits end with page ${Math.ceil(hits.length / HITS_PER_PAGE)}.`;
		const more = hits.length > end ? ` More are on page ${page + 1}.` : "";
		return [`Excerpts from the compacted history, best first.${more}`, ...shown.map(renderHit)].join("\n\n");
	}

	/** Indexes only what differs from last time. A cancelled update keeps the entries that it finished. */
	async #follow(branch: Branch, reach: Reach, signal?: AbortSignal): Promise<void> {
		const version = versionOf(branch, reach);
		if (version === this.#version) return;
		this.#version = undefined;
		const pause = timeSlices();
		const drop = async (id: string): Promise<void> => {
			for (const passage of this.#indexed.get(id)?.passages ?? []) {
				this.#index.removePassage(passage);
				await pause();
			}
			this.#indexed.delete(id);
		};
		const gone = new Set(this.#indexed.keys());
		const { newerCut, cleared } = reach;
		const compacted = newerCut ? historyOf({ branch }, newerCut) : compactedHistory(branch);
		const ids = new Set([...compacted.map(({ entryId }) => entryId), ...(cleared ?? [])]);
		for (const entry of entriesOf(cleared?.size ? historyOf({ branch }) : compacted, this.#attribution())) {
			if (!ids.has(entry.id)) continue;
			await pause();
			signal?.throwIfAborted();
			gone.delete(entry.id);
			if (isDeepStrictEqual(this.#indexed.get(entry.id)?.entry, entry)) continue;
			await drop(entry.id);
			const passages: Passage[] = [];
			for (const passage of passagesOf(entry)) {
				this.#index.addPassage(passage);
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
