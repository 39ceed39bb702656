/** The history as its compactions have divided it, each part with the log that its summarizer wrote. */
import { hash } from "node:crypto";
import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import { storedDetails } from "../pipeline/record.ts";
import { type Correction, correctionsOf, lineageOf } from "../session/checkpoints.ts";
import { fieldsOf } from "../text/fields.ts";
import { escapeTags } from "../text/plain-text.ts";
import { addedLines, withoutRemovedLines } from "./corrections.ts";

/** Starts a line that will still matter days later. Some models put a bullet before it. */
const LASTING = /^[ \t]{0,8}(?:[-*] )?! /;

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
	/** Stands for the log as it was written. */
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

/** A removed line goes from every log, since `redo` or a later summarizer may write it again. */
function correct(parts: readonly Part[], correction: Correction & { readonly at: number }): void {
	const isTouched = ({ log = "" }: Part): boolean => withoutRemovedLines(log, correction) !== log;
	const own = correction.key
		? parts.find(({ key }) => key === correction.key)
		: (parts.find(isTouched) ?? parts.findLast(({ log, end }) => log && end < correction.at));
	const added = addedLines(correction);
	for (const line of added) own?.typed.add(line);
	for (const part of parts) {
		if (part.log === undefined) continue;
		const isWhole = correction.key && (!correction.now || correction.was === escapeTags(part.log));
		if (part !== own) part.log = withoutRemovedLines(part.log, correction).trim();
		else if (isWhole) part.log = correction.now;
		else if (isTouched(part)) part.log = withoutRemovedLines(part.log, correction, added).trim();
		else part.log = [part.log, ...added].join("\n");
	}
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
		const key = hash("sha1", `${firstKeptEntryId}\0${text}`).slice(0, 12);
		if (first >= 0) parts.push({ start: start + first, end, key, log: text, typed: new Set() });
	}
	for (const correction of correctionsOf(branch)) if (correction.section === "log") correct(parts, correction);
	return parts.map((part, index) => {
		const { start, end, key, log } = part;
		const first = branch[start];
		const last = branch.slice(start, end).findLast(({ type }) => type === "message") ?? first;
		const period = { from: timeOf(first), to: timeOf(last) };
		return { number: index + 1, firstEntryId: first?.id ?? "", ...period, key, log, lasting: lastingIn(part) };
	});
}
