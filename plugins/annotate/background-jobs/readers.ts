/** Readers that several adapters' tables have in common. */

import type { Fields } from "../../../src/kit/index.ts";
import { type Job, type JobKind, listOf, type Reader, type Sighting, stringOf } from "./job.ts";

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
