/** The history as its compactions have divided it, each part with the log that its summarizer wrote. */
import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import { storedDetails } from "../pipeline/record.ts";
import { revisionOf } from "../session/checkpoints.ts";
import { fieldsOf } from "../text/fields.ts";

/** What one compaction replaced. */
export interface LoggedPart {
	/** Its place among the parts, from 1. `recall` reads its log as `log-<number>`. */
	readonly number: number;
	/** Its first message, and the times of its first and last. */
	readonly firstEntryId: string;
	readonly from: number;
	readonly to: number;
	/** Missing if Pi wrote the checkpoint, or the summarizer wrote no log. */
	readonly log: string | undefined;
}

/** `details.log` is this with `v: 1`. @inline */
interface Replaced {
	readonly firstKeptEntryId: string;
	/** Where the summarizer began, which may lie before the previous cut. */
	readonly firstEntryId?: string;
	readonly text?: string;
	readonly isRevision?: boolean;
}

function replacedBy(entry: SessionEntry, positions: ReadonlyMap<string | undefined, number>): Replaced[] {
	if (entry.type !== "compaction") return [];
	const stored = fieldsOf(storedDetails(entry)?.log);
	// Pi keeps nothing if the cut is unknown.
	const firstKeptEntryId = positions.has(entry.firstKeptEntryId) ? entry.firstKeptEntryId : entry.id;
	const log = stored.v === 1 && typeof stored.text === "string" && stored;
	return [{ ...log, firstKeptEntryId, isRevision: !!revisionOf(entry) }];
}

function timeOf(entry: SessionEntry | undefined): number {
	return entry?.type === "message" ? entry.message.timestamp : Date.parse(entry?.timestamp ?? "");
}

/** Oldest first. `next` is a compaction that the branch does not hold yet. */
export function loggedParts(branch: readonly SessionEntry[], next?: Replaced): LoggedPart[] {
	const positions = new Map<string | undefined, number>(branch.map(({ id }, at) => [id, at]));
	const parts: { start: number; end: number; log: string | undefined }[] = [];
	const compactions = [...branch.flatMap((entry) => replacedBy(entry, positions)), ...(next ? [next] : [])];
	for (const { firstKeptEntryId, firstEntryId, text, isRevision } of compactions) {
		const end = positions.get(firstKeptEntryId) ?? branch.length;
		while (isRevision && (parts.at(-1)?.end ?? -1) >= end) parts.pop();
		// A log takes the place of the parts that its summarizer read again.
		while ((parts.at(-1)?.start ?? -1) >= (positions.get(firstEntryId) ?? Infinity)) parts.pop();
		const start = parts.at(-1)?.end ?? 0;
		const first = branch.slice(start, end).findIndex(({ type }) => type === "message" || type === "custom_message");
		if (first >= 0) parts.push({ start: start + first, end, log: text });
	}
	return parts.map(({ start, end, log }, index) => {
		const first = branch[start];
		const last = branch.slice(start, end).findLast(({ type }) => type === "message") ?? first;
		return { number: index + 1, firstEntryId: first?.id ?? "", from: timeOf(first), to: timeOf(last), log };
	});
}
