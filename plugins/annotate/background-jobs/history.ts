/** Replays what the session and the event bus have said about an adapter's jobs. */
import type { EventBus, SessionEntry } from "@earendil-works/pi-coding-agent";
import { type Fields, fieldsOf } from "../../../src/kit/index.ts";
import { type Adapter, type Channel, EVERY_JOB, type Job, type JobKind, type Sighting } from "./job.ts";

/** A sighting and its time. */
interface Timed extends Sighting {
	readonly at: number;
	/** For a tool result: when the tool was called. */
	readonly calledAt?: number;
	readonly isEvent?: boolean;
}

/** What is known only inside a running Pi: the events heard since `startedAt`, when the extensions were loaded. */
export interface Live {
	readonly events: EventBus;
	readonly startedAt: number;
	readonly heard: ReadonlyMap<Adapter, readonly Timed[]>;
}

type Tracked = Job & { readonly seenAt: number };

function read(adapter: Adapter, channel: Channel, name: string, data: unknown, args: Fields = {}): Sighting[] {
	const table = adapter[channel] ?? {};
	return (Object.hasOwn(table, name) && table[name]?.(fieldsOf(data), args)) || [];
}

/** Events are not stored in the session, so they are noted as they happen. */
export function listen(events: EventBus, adapter: Adapter): Timed[] {
	const heard: Timed[] = [];
	for (const channel of Object.keys(adapter.events ?? {})) {
		events.on(channel, (data) => {
			const at = Date.now();
			heard.push(...read(adapter, "events", channel, data).map((seen) => ({ ...seen, at, isEvent: true })));
		});
	}
	return heard;
}

/** The branch without the messages that concern no adapter, so that it is walked once and not once for each. */
export function entriesFor(adapters: readonly Adapter[], branch: readonly SessionEntry[]): SessionEntry[] {
	const tools = new Set(adapters.flatMap((adapter) => Object.keys(adapter.tools ?? {})));
	return branch.filter((entry) => {
		if (entry.type !== "message") return true;
		const { message } = entry;
		if (message.role === "toolResult") return tools.has(message.toolName);
		return (
			message.role === "assistant" && message.content?.some((one) => one.type === "toolCall" && tools.has(one.name))
		);
	});
}

function sightingsIn(branch: readonly SessionEntry[], adapter: Adapter): Timed[] {
	const calls = new Map<string, { args: Fields; calledAt: number }>();
	const inEntry = (entry: SessionEntry): readonly Omit<Timed, "at">[] => {
		if (entry.type === "custom") return read(adapter, "entries", entry.customType, entry.data);
		if (entry.type === "custom_message") return read(adapter, "messages", entry.customType, entry.details);
		if (entry.type !== "message" || !adapter.tools) return [];
		const { message } = entry;
		if (message.role === "toolResult" && !message.isError && adapter.tools[message.toolName]) {
			const { args, calledAt } = calls.get(message.toolCallId) ?? {};
			return read(adapter, "tools", message.toolName, message.details, args).map((seen) => ({ ...seen, calledAt }));
		}
		for (const block of message.role === "assistant" ? message.content : []) {
			if (block.type !== "toolCall" || !adapter.tools[block.name]) continue;
			calls.set(block.id, { args: fieldsOf(block.arguments), calledAt: Date.parse(entry.timestamp) });
		}
		return [];
	};
	const sightings: Timed[] = [];
	for (const entry of branch) {
		for (const seen of inEntry(entry)) sightings.push({ ...seen, at: Date.parse(entry.timestamp) });
	}
	return sightings;
}

/** The jobs that are open after the sightings, oldest first. */
function replay(kind: JobKind, sightings: readonly Timed[], startedAt: number): Tracked[] {
	const jobs = new Map<string, Tracked>();
	const endedAt = new Map<string, number>();
	for (const { id, formerId, state, at, calledAt = Infinity, isEvent, ...said } of sightings) {
		if (!id) continue;
		const job = jobs.get(id);
		if (state === "collected") {
			for (const one of id === EVERY_JOB ? [...jobs.keys()] : [id]) if (jobs.get(one)?.finished) jobs.delete(one);
		} else if (state === "gone") {
			jobs.delete(id);
			if (isEvent) endedAt.set(id, at);
		} else if (state === "finished") {
			if (job && !job.finished) jobs.set(id, { ...job, finished: true, seenAt: at });
		} else {
			// A quick job ends before the result of the tool that started it is stored.
			if ((endedAt.get(id) ?? 0) >= calledAt) continue;
			const earlier = jobs.get(formerId ?? id) ?? job;
			// Counters start again with Pi, so a start takes nothing over from a job of an earlier process.
			const same = state === "started" && earlier && earlier.seenAt < startedAt ? undefined : earlier;
			const { title = same?.title, command = same?.command, directory = same?.directory } = said;
			if (formerId) jobs.delete(formerId);
			jobs.set(id, { kind, id, title, command, directory, finished: same?.finished, seenAt: at });
		}
	}
	return [...jobs.values()];
}

/** The adapter's open jobs. A report that was due before Pi started, or the previous compaction, is no longer on its way. */
export function openJobs(adapter: Adapter, branch: readonly SessionEntry[], live: Live | undefined): Job[] {
	const startedAt = live?.startedAt ?? Infinity;
	const sightings = [...(live?.heard.get(adapter) ?? []), ...sightingsIn(branch, adapter)].sort((a, b) => a.at - b.at);
	const compaction = branch.findLast((entry) => entry.type === "compaction");
	const overdue = Math.max(startedAt, compaction ? Date.parse(compaction.timestamp) : 0);
	return replay(adapter.kind, sightings, startedAt)
		.filter((job) => !job.finished || job.seenAt >= overdue)
		.map(({ seenAt, ...job }) => ({ ...job, unverified: seenAt < startedAt }));
}
