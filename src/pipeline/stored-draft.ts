/** A finished first half as the session holds it. The messages are not in it: they are collected again. */
import { hash } from "node:crypto";
import { inspect } from "node:util";
import { defineEntry } from "../session/entries.ts";
import { contextIn } from "../session/messages.ts";
import type { SessionMark, SessionView } from "../session/view.ts";
import { type Fields, fieldsOf, isRecord } from "../text/fields.ts";
import type { Draft } from "./data.ts";
import type { FirstHalf } from "./job.ts";
import type { StoredJournal } from "./journal.ts";
import type { Composition } from "./plugin.ts";

const SET = "pi-compaction:Set";
const MAP = "pi-compaction:Map";

export interface StoredDraft {
	/** Named again by the entry that gives its fate. */
	readonly id: string;
	/** See {@link setupOf}. */
	readonly setup: string;
	readonly mark: SessionMark;
	readonly firstKeptEntryId: string;
	/** A {@link Draft}, with its Sets and Maps spelled out. */
	readonly draft: Fields;
	readonly journal: StoredJournal;
}

export const draftEntry = defineEntry<StoredDraft>("pi-compaction-draft", 1, ({ draft, journal }) => {
	const { text } = fieldsOf(draft);
	const { total } = fieldsOf(fieldsOf(fieldsOf(journal).usage).cost);
	return typeof text === "string" && !!text.trim() && typeof total === "number";
});

/** Stands for what a draft was written under. A plugin that was added since would have had no say in it. */
export function setupOf({ preset, plugins }: Composition, instructions = ""): string {
	const setup = [preset, instructions, plugins.map(({ name, options }) => [name, options])];
	// Options may hold what JSON cannot.
	return hash("sha1", inspect(setup, { depth: null, maxArrayLength: null, maxStringLength: null, sorted: true }));
}

function encode(this: Fields, key: string, value: unknown): unknown {
	// `value` has been through `toJSON`.
	const given = this[key];
	if (given instanceof Set) return { [SET]: [...given] };
	if (given instanceof Map) return { [MAP]: [...given] };
	const isInstance =
		isRecord(given) && Object.getPrototypeOf(Object.getPrototypeOf(given) ?? Object.prototype) !== null;
	if (isInstance || typeof given === "function") throw new Error(`"${key}" is not JSON, a Set or a Map`);
	return value;
}

function decode(_key: string, value: unknown): unknown {
	const { [SET]: set, [MAP]: map } = fieldsOf(value);
	return Array.isArray(set) ? new Set(set) : Array.isArray(map) ? new Map(map) : value;
}

/** Throws if the draft holds a value that would not come back as it is. */
export function storedForm({ mark, outputs, journal }: FirstHalf, id: string, setup: string): StoredDraft {
	const draft = JSON.parse(JSON.stringify(outputs.draft, encode)) as Fields;
	return { id, setup, mark, firstKeptEntryId: outputs.span.firstKeptEntryId, draft, journal: journal.stored() };
}

export function draftIn(stored: StoredDraft): Draft {
	return JSON.parse(JSON.stringify(stored.draft), decode) as Draft;
}

/** The session as it was when the draft began. */
export function sessionAt(mark: SessionMark, session: SessionView): SessionView {
	const branch = session.branch.slice(0, session.branch.findLastIndex(({ id }) => id === mark) + 1);
	return { ...session, mark, branch, context: contextIn(branch.toReversed()) };
}
