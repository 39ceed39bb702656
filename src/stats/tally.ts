/** Adds up what sessions record of their compactions and their bill. It stores nothing. */
import { stat } from "node:fs/promises";
import { resolve } from "node:path";
import type { Usage } from "@earendil-works/pi-ai";
import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import { timeSlices } from "../kit/time-slices.ts";
import { storedDetails } from "../pipeline/record.ts";
import { draftEntry } from "../pipeline/stored-draft.ts";
import { fateEntry } from "../schedule/drafts.ts";
import { revisionOf } from "../session/checkpoints.ts";
import { forEachLine, type ProjectFile, parseLine } from "../session/project-files.ts";
import { fieldsOf } from "../text/fields.ts";
import { head } from "../text/plain-text.ts";
import { type Catalogue, PiAlone } from "./pi-alone.ts";

const DAY_MS = 86_400_000;

/** Costs are in dollars. Summaries are ours, with failed attempts and unused drafts. */
const NONE = {
	compactions: 0,
	/** By Pi or another extension. */
	otherCompactions: 0,
	waitedMs: 0,
	/** Compactions from before waits and the fates of drafts were recorded. */
	unrecorded: 0,
	summaryCost: 0,
	summaryInputTokens: 0,
	summaryCachedTokens: 0,
	unusedDrafts: 0,
	unusedDraftCost: 0,
	bill: 0,
	piAloneEstimate: 0,
	/** Requests that the estimate could not price, and so takes at their real cost. */
	unpriced: 0,
	/** Lines and files that could not be read. */
	skipped: 0,
};

export type Tally = typeof NONE;

export interface Stats {
	readonly version: 1;
	/** Without it, all time. */
	readonly days?: number;
	readonly session: Tally;
	readonly project: Tally & { readonly sessions: number };
}

export interface StatsRequest {
	/** Without `entries`, it is read from its file. */
	readonly session: { readonly path?: string; readonly entries?: readonly SessionEntry[] };
	readonly files: readonly ProjectFile[];
	readonly catalogue: Catalogue;
	readonly days?: number;
	readonly signal?: AbortSignal;
}

export function parseDays(text: string): number | undefined {
	const days = Number(/^(\d+) ?(?:d|days?)?$/i.exec(text)?.[1]);
	if (text && !(days >= 1)) throw new Error(`"${head(text, 40)}" is not a number of days, such as 7.`);
	return text ? days : undefined;
}

function amount(value: unknown): number {
	return Number.isFinite(value) ? (value as number) : 0;
}

/** What one entry adds. The bill is the sum that Pi's `/session` shows. */
function countsOf(entry: SessionEntry, piAlone: PiAlone): Partial<Tally> {
	const usage = fieldsOf(entry.type === "message" ? entry.message : entry).usage as Usage | undefined;
	const bill = amount(usage?.cost?.total);
	const estimate = piAlone.costOf(entry, bill);
	const counts: Partial<Tally> = Number.isFinite(estimate)
		? { bill, piAloneEstimate: estimate }
		: { bill, piAloneEstimate: bill, unpriced: 1 };
	const record = storedDetails(entry)?.pipeline;
	if (usage && (record || (entry.type === "usage" && entry.kind === "compaction"))) {
		counts.summaryCost = bill;
		counts.summaryInputTokens = amount(usage.input + usage.cacheRead + usage.cacheWrite);
		counts.summaryCachedTokens = amount(usage.cacheRead);
	}
	if (entry.type === "compaction" && !revisionOf(entry)) {
		const { waitedMs } = fieldsOf(record);
		counts[record ? "compactions" : "otherCompactions"] = 1;
		counts.waitedMs = amount(waitedMs);
		counts.unrecorded = Number(!!record && !Number.isFinite(waitedMs));
	}
	return counts;
}

export async function gatherStats({ session, files, catalogue, days, signal }: StatsRequest): Promise<Stats> {
	const since = days === undefined ? -Infinity : Date.now() - days * DAY_MS;
	const [own, project] = [{ ...NONE }, { ...NONE, sessions: 0 }];
	const seen = new Set<string>();
	/** By id. One that is stored counts until some session has used it: a session that is left never says its fate. */
	const drafts = new Map<string, { cost: number; isUsed: boolean; tallies: readonly Tally[] }>();

	async function read({ path, entries }: StatsRequest["session"], tallies: readonly Tally[]): Promise<void> {
		const piAlone = new PiAlone(catalogue);
		let isActive = false;
		const skip = (): void => {
			signal?.throwIfAborted();
			for (const tally of tallies) tally.skipped++;
		};
		const visit = (entry: SessionEntry): void => {
			try {
				if (fieldsOf(entry).type === "session") return;
				const counts = Object.entries(countsOf(entry, piAlone)).filter(([, count]) => count !== 0);
				if (Date.parse(entry.timestamp) < since) return;
				isActive = true;
				// A fork or a handoff copies entries with their ids and times.
				const key = `${entry.id} ${entry.timestamp}`;
				const [stored, ended] = [draftEntry.read(entry), fateEntry.read(entry)];
				const id = stored?.id ?? ended?.draft ?? key;
				const draft = { cost: amount(stored?.journal.usage.cost.total ?? ended?.cost), tallies, ...drafts.get(id) };
				if (stored || ended) drafts.set(id, { ...draft, isUsed: draft.isUsed || ended?.fate === "used" });
				if (counts.length === 0 || seen.has(key)) return;
				seen.add(key);
				for (const tally of tallies) for (const [name, count] of counts) tally[name as keyof Tally] += count;
			} catch {
				skip();
			}
		};
		const pause = timeSlices();
		for (const entry of entries ?? []) {
			visit(entry);
			await pause();
		}
		try {
			const isRead = !entries && path && (await stat(path)).mtimeMs >= since;
			if (isRead) await forEachLine(path, (line) => visit(parseLine(line) as SessionEntry), signal);
		} catch {
			skip();
		}
		if (isActive) project.sessions++;
	}

	await read(session, [own, project]);
	for (const { path } of files) if (!session.path || path !== resolve(session.path)) await read({ path }, [project]);
	for (const { cost, isUsed, tallies } of drafts.values())
		for (const tally of isUsed ? [] : tallies) {
			tally.unusedDrafts++;
			tally.unusedDraftCost += cost;
		}
	return { version: 1, days, session: own, project };
}
