/** What must hold of a session file and of the requests, whatever happened. Each check throws. */
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { buildSessionProjection } from "@earendil-works/pi-coding-agent";
import { CONTINUE_MESSAGE } from "../../src/pi/notices.ts";
import type { RecordedRequest } from "../bed/standalone.ts";
import { FIRST_SERIAL, UNUSABLE } from "./unreliable-model.ts";

const MESSAGE_TAG = /message-\d+-end/g;

/** The tags of the soak's own messages among these entries. */
export function tagsIn(entries): string[] {
	const sent = entries.filter((entry) => entry.message?.role === "user" || entry.customType === "soak");
	return JSON.stringify(sent).match(MESSAGE_TAG) ?? [];
}

function assertDistinct(values: unknown[], problem: string): void {
	const seen = new Set();
	for (const value of values) assert(!seen.has(value) && seen.add(value), `${problem}: ${value}`);
}

/** A session file, read again after every step. */
export class SessionFile {
	readonly path: string;
	readonly entries = [];
	#byId = new Map();
	#text = "";

	constructor(path: string) {
		this.path = path;
		// A fork starts with a copy of entries that have been checked.
		this.#readNew();
	}

	/** From the root to `id`. */
	branch(id = this.entries.at(-1).id) {
		const branch = [];
		for (let entry = this.#byId.get(id); entry; entry = this.#byId.get(entry.parentId)) branch.push(entry);
		return branch.reverse();
	}

	/** Checks the file, and returns the compactions that are new in it. */
	check() {
		const compactions = this.#readNew().filter(({ type }) => type === "compaction");
		const bills = this.entries.filter(({ kind }) => kind === "compaction").map(({ usage }) => usage.output);
		assertDistinct(tagsIn(this.entries), "doubled message");
		assertDistinct(
			bills.filter((output) => output > FIRST_SERIAL),
			"usage counted twice",
		);
		for (const entry of compactions) if (entry.details?.pipeline) this.#checkCheckpoint(entry, bills);
		return compactions;
	}

	#readNew() {
		const whole = readFileSync(this.path, "utf8");
		assert(whole.startsWith(this.#text), "the session's history was changed");
		// Background work may be appending a line.
		const text = whole.slice(0, whole.lastIndexOf("\n") + 1);
		const lines = text.slice(this.#text.length).split("\n").filter(Boolean);
		const added = lines.map((line) => JSON.parse(line)).filter(({ type }) => type !== "session");
		this.#text = text;
		for (const entry of added) {
			assert(entry.parentId === null || this.#byId.has(entry.parentId), `entry ${entry.id} has no parent`);
			this.#byId.set(entry.id, entry);
			this.entries.push(entry);
		}
		return added;
	}

	#checkCheckpoint({ id, parentId, summary, details, usage, firstKeptEntryId }, bills: number[]): void {
		const bad = (problem: string) => `bad checkpoint ${id}: ${problem}`;
		const context = buildSessionProjection(this.branch(parentId)).entries;
		const cut = context.findIndex(({ sourceEntry }) => sourceEntry.id === firstKeptEntryId);
		assert(cut >= 0, bad("its cut is not in the context"));
		const kept = context.slice(cut).flatMap(({ messages }) => messages);
		assert(kept.find(({ role }) => role !== "system")?.role !== "toolResult", bad("it orphans a tool result"));
		const written = summary.slice(...details.layout.text);
		assert(written.trim(), bad("it has no text"));
		// An extractive text may quote the agent's own broken stream.
		if (details.extract) return;
		assert(!written.includes(UNUSABLE), bad("it holds a broken answer"));
		assert(!usage, bad("its usage is counted twice"));
		for (const [, serial] of written.matchAll(/answer-(\d+)/g)) {
			// A split turn with no history before it repeats the previous summary, whose bill may be in another file.
			const isRepeated = context[0].sourceEntry.summary?.includes(`answer-${serial}`);
			assert(isRepeated || bills.includes(Number(serial)), bad(`the usage of answer ${serial} is not counted`));
		}
	}
}

export function checkPairing(requests: RecordedRequest[]): void {
	const refused = requests.find(({ refusal }) => refusal === "pairing");
	assert(!refused, `orphaned tool call or result in a ${refused?.kind} request`);
}

/** Compacting at our bound must not stop and resume the agent. Only a failed request may be followed by "Continue.". */
export function checkUnbroken(events): void {
	const messages = events.filter(({ type }) => type === "message_end").map(({ message }) => message);
	const resumed = messages.findIndex(({ customType }) => customType === CONTINUE_MESSAGE.customType);
	const isAfterError = messages.slice(0, resumed).some(({ stopReason }) => stopReason === "error");
	assert(resumed < 0 || isAfterError, 'an uninterrupted run was resumed with "Continue."');
}

/** The request holds each message that no checkpoint has replaced, once and in order, and none that one has. */
export function checkContext(request: RecordedRequest, branch): void {
	// A provider's artifact stands for the kept messages too.
	if ((request.body.input as { type: string }[])?.some(({ type }) => type === "compaction")) return;
	const expected = tagsIn(buildSessionProjection(branch).entries.map(({ sourceEntry }) => sourceEntry));
	const sent = request.messages.flatMap(({ role, text }) =>
		role === "user" ? (text.replace(/<summary>.*<\/summary>/s, "").match(MESSAGE_TAG) ?? []) : [],
	);
	assert.deepEqual(sent, expected, `the agent was sent ${sent}, but its context is ${expected}`);
}
