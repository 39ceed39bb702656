/** Replays what the session and the event bus have said about an adapter's jobs. */
import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import { type Fields, fieldsOf } from "../../../src/kit/index.ts";
import { type Adapter, type Channel, EVERY_JOB, type Job, type JobKind, type Sighting } from "./job.ts";

/** A sighting and its time. */
export interface Timed extends Sighting {
	readonly at: number;
	/** For a tool result: when the tool was called. */
	readonly calledAt?: number;
	readonly isEvent?: boolean;
}

type Tracked = Job & { readonly seenAt: number };

/** Every adapter walks the whole branch, so an entry that says nothing must cost no allocation. */
const NOTHING: readonly never[] = [];

export function read(adapter: Adapter, channel: Channel, name: string, data: unknown, args: Fields = {}): Sighting[] {
	const table = adapter[channel] ?? {};
	return Object.hasOwn(table, name) ? [...(table[name]?.(fieldsOf(data), args) ?? [])] : [];
}

function sightingsIn(branch: readonly SessionEntry[], adapter: Adapter): Timed[] {
	const calls = new Map<string, { args: Fields; calledAt: number }>();
	const inEntry = (entry: SessionEntry): readonly Omit<Timed, "at">[] => {
		if (entry.type === "custom") return read(adapter, "entries", entry.customType, entry.data);
		if (entry.type === "custom_message") return read(adapter, "messages", entry.customType, entry.details);
		if (entry.type !== "message" || !adapter.tools) return NOTHING;
		const { message } = entry;
		if (message.role === "toolResult" && !message.isError && adapter.tools[message.toolName]) {
			const { args, calledAt } = calls.get(message.toolCallId) ?? {};
			return read(adapter, "tools", message.toolName, message.details, args).map((seen) => ({ ...seen, calledAt }));
		}
		for (const block of message.role === "assistant" ? (message.content ?? NOTHING) : NOTHING) {
			if (block.type !== "toolCall" || !adapter.tools[block.name]) continue;
			calls.set(block.id, { args: fieldsOf(block.arguments), calledAt: Date.parse(entry.timestamp) });
		}
		return NOTHING;
	};
	const sightings: Timed[] = [];
	for (const entry of branch) {
		for (const seen of inEntry(entry)) sightings.push({ ...seen, at: Date.parse(entry.timestamp) });
	}
	return sightings;
}

class Tracker {
	readonly jobs = new Map<string, Tracked>();
	readonly #endedAt = new Map<string, number>();
	readonly #kind: JobKind;
	readonly #startedAt: number;

	constructor(kind: JobKind, startedAt: number) {
		this.#kind = kind;
		this.#startedAt = startedAt;
	}

	apply(sighting: Timed): void {
		const { id, state, at } = sighting;
		if (!id) return;
		const job = this.jobs.get(id);
		if (state === "collected") this.#collect(id === EVERY_JOB ? [...this.jobs.keys()] : [id]);
		else if (state === "gone") this.#end(id, sighting);
		else if (state !== "finished") this.#run(id, sighting);
		else if (job && !job.finished) this.jobs.set(id, { ...job, finished: true, seenAt: at });
	}

	#collect(ids: readonly string[]): void {
		for (const id of ids) if (this.jobs.get(id)?.finished) this.jobs.delete(id);
	}

	#end(id: string, { at, isEvent }: Timed): void {
		this.jobs.delete(id);
		if (isEvent) this.#endedAt.set(id, at);
	}

	#run(id: string, { formerId, state, at, calledAt = Infinity, title, command, directory }: Timed): void {
		// A quick job ends before the result of the tool that started it is stored.
		if ((this.#endedAt.get(id) ?? 0) >= calledAt) return;
		const earlier = this.jobs.get(formerId ?? id) ?? this.jobs.get(id);
		// Counters start again with Pi, so a start takes nothing over from a job of an earlier process.
		const same = state === "started" && earlier && earlier.seenAt < this.#startedAt ? undefined : earlier;
		if (formerId) this.jobs.delete(formerId);
		this.jobs.set(id, {
			kind: this.#kind,
			id,
			title: title ?? same?.title,
			command: command ?? same?.command,
			directory: directory ?? same?.directory,
			finished: same?.finished,
			seenAt: at,
		});
	}
}

/**
 * The adapter's open jobs, oldest first. `heard` holds the events since `startedAt`, when the extensions were loaded.
 * A report that was due before then, or before the previous compaction, is no longer on its way.
 */
export function openJobs(
	adapter: Adapter,
	branch: readonly SessionEntry[],
	heard: readonly Timed[],
	startedAt: number,
): Job[] {
	const tracker = new Tracker(adapter.kind, startedAt);
	for (const sighting of [...heard, ...sightingsIn(branch, adapter)].sort((a, b) => a.at - b.at))
		tracker.apply(sighting);
	const compaction = branch.findLast((entry) => entry.type === "compaction");
	const overdue = Math.max(startedAt, compaction ? Date.parse(compaction.timestamp) : 0);
	return [...tracker.jobs.values()]
		.filter((job) => !job.finished || job.seenAt >= overdue)
		.map(({ seenAt, ...job }) => ({ ...job, unverified: seenAt < startedAt }));
}
