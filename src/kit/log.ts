/** The history as its compactions have divided it, each part with the log that its summarizer wrote. */
import { hash } from "node:crypto";
import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import { storedDetails } from "../pipeline/record.ts";
import { type Correction, correctionsOf, lineageOf } from "../session/checkpoints.ts";
import { fieldsOf } from "../text/fields.ts";
import { escapeTags } from "../text/plain-text.ts";
import { addedLines, lineCorrector } from "./corrections.ts";

/** Starts a line that will still matter days later. Some models put a bullet before it. */
const LASTING = /^[ \t]{0,8}(?:[-*] )?! /;
const KEY_HASH_CHARS = 8;

/** What one compaction replaced. */
export interface LoggedPart {
	/** Its place among the parts, from 1. `recall` reads its log as `log-<number>`. */
	readonly number: number;
	/** Its first message, and the times of its first and last. */
	readonly firstEntryId: string;
	readonly from: number;
	readonly to: number;
	/** As the user has corrected it. Missing if Pi wrote the checkpoint, or the summarizer wrote no log. */
	readonly log: string | undefined;
	/** Stands for the log as it was written, and for its cut. */
	readonly key: string;
	/** The indices of the log's lines that last: its title and the marked ones, or all if none is marked. */
	readonly lasting: ReadonlySet<number>;
}

/** `details.log` is this with `v: 1`. @inline */
interface Replaced {
	readonly firstKeptEntryId: string;
	/** Where the summarizer began, which may lie before the previous cut. */
	readonly firstEntryId?: string;
	readonly text?: string;
}

interface Part {
	readonly start: number;
	readonly end: number;
	readonly key: string;
	log: string | undefined;
	/** The lines that the user wrote, which must not be the first to fade. */
	readonly typed: Set<string>;
}

function timeOf(entry: SessionEntry | undefined): number {
	return entry?.type === "message" ? entry.message.timestamp : Date.parse(entry?.timestamp ?? "");
}

function isMarked(line: string): boolean {
	return LASTING.test(line);
}

function lastingIn({ log = "", typed }: Part): Set<number> {
	const lines = log.split("\n");
	const hasMarks = lines.some((line, at) => at > 0 && isMarked(line) && !typed.has(line.trim()));
	return new Set(
		lines.flatMap((line, at) => (at === 0 || !hasMarks || isMarked(line) || typed.has(line.trim()) ? at : [])),
	);
}

/** `end` is where the part ended whose log was edited. `redo` or a later summarizer may have written that log anew. */
function correct(
	parts: readonly Part[],
	correction: Correction & { readonly at: number },
	end: number | undefined,
): void {
	const { section, key, was, now, at } = correction;
	if (key && section !== "log") return;
	// Without a key, it is the whole section, or a text that may have quoted it.
	const reached = parts.filter((part) => (key ? part.start < (end ?? 0) && (end ?? 0) <= part.end : part.end < at));
	const corrected = lineCorrector(correction);
	const typed = section === "log" ? addedLines(correction) : [];
	for (const part of reached) {
		if (part.log === undefined) continue;
		const isWhole = part.key === key && (!now || was === escapeTags(part.log));
		part.log = isWhole ? now : corrected(part.log);
		for (const line of typed) part.typed.add(line);
	}
	const all = reached.map(({ log }) => log).join("\n");
	// Some lines were in no other's place, or in that of one which is not there.
	const unplaced = typed.filter((line) => all !== now && !all.includes(line.replace(/…$/, "")));
	const last = reached.findLast(({ log }) => log !== undefined);
	if (last) last.log = [last.log, ...unplaced].join("\n");
}

/** Oldest first. `next` is a compaction that the branch does not hold yet. */
export function loggedParts(branch: readonly SessionEntry[], next?: Replaced): LoggedPart[] {
	const positions = new Map<string | undefined, number>(branch.map(({ id }, at) => [id, at]));
	const stored = lineageOf(branch).map((entry): Replaced => {
		const log = fieldsOf(storedDetails(entry)?.log);
		// Pi keeps nothing if the cut is unknown.
		const firstKeptEntryId = positions.has(entry.firstKeptEntryId) ? entry.firstKeptEntryId : entry.id;
		return { ...(log.v === 1 && typeof log.text === "string" && log), firstKeptEntryId };
	});
	const parts: Part[] = [];
	for (const { firstKeptEntryId, firstEntryId, text } of next ? [...stored, next] : stored) {
		const end = positions.get(firstKeptEntryId) ?? branch.length;
		// A log takes the place of the parts that its summarizer read again.
		while ((parts.at(-1)?.start ?? -1) >= (positions.get(firstEntryId) ?? Infinity)) parts.pop();
		const start = parts.at(-1)?.end ?? 0;
		const first = branch.slice(start, end).findIndex(({ type }) => type === "message" || type === "custom_message");
		const key = `${hash("sha1", text ?? "").slice(0, KEY_HASH_CHARS)}${firstKeptEntryId}`;
		if (first >= 0) parts.push({ start: start + first, end, key, log: text, typed: new Set() });
	}
	for (const correction of correctionsOf(branch)) {
		correct(parts, correction, positions.get(correction.key?.slice(KEY_HASH_CHARS)));
	}
	return parts.map((part, index) => {
		const { start, end, key, log } = part;
		const first = branch[start];
		const last = branch.slice(start, end).findLast(({ type }) => type === "message") ?? first;
		const period = { from: timeOf(first), to: timeOf(last) };
		return { number: index + 1, firstEntryId: first?.id ?? "", ...period, key, log, lasting: lastingIn(part) };
	});
}
