/** The vocabulary of this plugin, the form of an adapter for one extension, and the readers that adapters share. */
import type { EventBus } from "@earendil-works/pi-coding-agent";
import { type Fields, fieldsOf } from "../../../src/kit/index.ts";

export type JobKind = "terminal" | "subagent";

/** The id in a sighting that is about all of an adapter's jobs. */
export const EVERY_JOB = "*";

export interface Job {
	readonly kind: JobKind;
	readonly id?: string;
	readonly title?: string;
	readonly command?: string;
	/** A subagent that is done, but whose report the agent has not received. */
	readonly finished?: boolean;
	/** Last seen before Pi loaded its extensions, and not confirmed since. */
	readonly unverified?: boolean;
	/** Where its extension keeps its state on disk. */
	readonly directory?: string;
}

/** What one tool result, message, entry or event says about one job. */
export interface Sighting extends Pick<Job, "title" | "command" | "directory"> {
	/** A sighting without an id is ignored: it came from another extension's tool of the same name. */
	readonly id: string | undefined;
	/** The id that the job had until now. */
	readonly formerId?: string;
	/** `collected`: its report, if there was one by then, has reached the agent. `gone`: nothing more will come. */
	readonly state: "started" | "running" | "finished" | "collected" | "gone";
}

/** Reads a tool's `details` and arguments, a message's `details`, or the data of an entry or an event. */
export type Reader = (data: Fields, args: Fields) => Sighting[];
export type Channel = "tools" | "messages" | "entries" | "events";

/** How to follow one kind of job of one extension: a table of readers by name for each channel. */
export interface Adapter extends Readonly<Partial<Record<Channel, Readonly<Record<string, Reader>>>>> {
	readonly name: string;
	readonly kind: JobKind;
	/** Asks the running extension, and returns the jobs to list in place of `known`. Nothing if it is not there. */
	ask?(known: readonly Job[], events: EventBus | undefined, signal: AbortSignal): Answer | Promise<Answer>;
}

export type Answer = readonly Job[] | undefined;

export function listOf(value: unknown): Fields[] {
	return Array.isArray(value) ? value.map(fieldsOf) : [];
}

export function stringOf(value: unknown): string | undefined {
	return (typeof value === "string" && value) || (typeof value === "number" ? String(value) : undefined);
}

/** A start that names the job in `id`. What the result does not say about it comes from the tool's arguments. */
export function started(data: Fields, args: Fields): Sighting[] {
	const names = [data.title, data.description, args.title, args.name, args.description, args.task, args.prompt];
	const title = names.map(stringOf).find(Boolean);
	return [{ id: stringOf(data.id), state: "started", title, command: stringOf(args.command) }];
}

/** An ending that names the job in `id`. */
export const gone: Reader = ({ id }) => [{ id: stringOf(id), state: "gone" }];

/** Applies `read` to every element of the list in `field`. */
export function each(field: string, read: Reader): Reader {
	return (data) => listOf(data[field]).flatMap((element) => read(element, {}));
}

/** Jobs from a global function that returns one line for each. Nothing if there is no such function. */
export function linesFrom(getter: string, kind: JobKind): Job[] | undefined {
	const get: unknown = Reflect.get(globalThis, getter);
	const lines: unknown = typeof get === "function" ? get() : undefined;
	return Array.isArray(lines) ? lines.map((line) => ({ kind, title: stringOf(line) })) : undefined;
}
