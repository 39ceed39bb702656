/** Describes a compaction from its session entry alone, so that the report outlives a restart. */
import type { Usage } from "@earendil-works/pi-ai";
import type { CompactionEntry, ExtensionAPI } from "@earendil-works/pi-coding-agent";
import {
	formatCost,
	formatCount,
	formatDuration,
	head,
	historyOf,
	oneLine,
	type PipelineRecord,
	type Reason,
	type SessionView,
	type SpanMessage,
	type StoredDetails,
	storedDetails,
} from "../../../src/index.ts";
import { canRecall, compactedHistory, standingCompactions } from "../../../src/kit/index.ts";

const MOST_IDENTIFIERS = 10;
const CAUSES: Readonly<Record<Reason, string>> = {
	manual: "on request",
	threshold: "at a threshold",
	overflow: "after an overflow",
	background: "prepared in the background",
	branch: "on leaving a branch",
};

/** What the built-in plugins record. A preset may have none of them. */
interface Recorded extends StoredDetails {
	readonly userWords?: { readonly carried: number; readonly shortened: number; readonly leftOut: number };
	readonly selfCompact?: { readonly rules?: number; readonly ledger?: { readonly messages: number } };
	readonly pins?: number;
	readonly retainedIdentifiers?: number;
	readonly cachedRequest?: { readonly used: boolean; readonly reason?: string; readonly cacheMiss?: unknown };
	readonly attempts?: number;
}

function counted(count: number, noun: string): string {
	return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

function tokensIn(content: string, { tokensOf }: SessionView): string {
	return formatCount(tokensOf({ entryId: "", message: { role: "user", content, timestamp: 0 } }));
}

function sizeOf(messages: readonly SpanMessage[], { tokensOf }: SessionView): string {
	const tokens = messages.reduce((sum, message) => sum + tokensOf(message), 0);
	return `${counted(messages.length, "message")}, about ${formatCount(tokens)} tokens`;
}

function costOf({ input, output, cacheRead, cacheWrite, cost }: Usage): string {
	const sent = input + cacheRead + cacheWrite;
	if (sent + output === 0) return `${formatCost(cost.total)}, no model tokens used`;
	return `${formatCost(cost.total)}, ${formatCount(sent)} tokens in (${formatCount(cacheRead)} from the cache), ${formatCount(output)} out`;
}

function verbatim({ userWords, pins, selfCompact }: Recorded): string {
	const parts = pins ? [counted(pins, "pinned rule")] : [];
	if (selfCompact?.rules) parts.push(counted(selfCompact.rules, "rule"));
	if (selfCompact?.ledger?.messages) parts.push(`${selfCompact.ledger.messages} of your messages`);
	if (userWords) {
		const { carried, shortened, leftOut } = userWords;
		parts.push(
			`${carried} of your ${counted(carried + leftOut, "message")}${shortened ? ` (${shortened} shortened)` : ""}`,
		);
	}
	return parts.join(", ") || "no messages or pins";
}

function repairs({ retainedIdentifiers: count, layout }: Recorded, summary: string): string {
	if (!count) return "nothing";
	const at = layout?.sections.find(({ id }) => id === "retained-identifiers")?.at ?? [0, 0];
	const listed = summary.slice(...at).match(/^- .*/gm) ?? [];
	const names = listed.slice(0, MOST_IDENTIFIERS).map((line) => `\n  ${head(line, 120)}`);
	return `${counted(count, "identifier")} that the summary had dropped${names.join("")}${count > names.length ? "\n  …" : ""}`;
}

function problems({ trace }: PipelineRecord, { cachedRequest }: Recorded): string[] {
	const lines = trace.flatMap(({ plugin, error }) => (error ? [`Failed step: ${plugin}: ${error}`] : []));
	if (cachedRequest?.used === false)
		lines.push(`Cached request not used: ${cachedRequest.reason ?? "no reason given"}`);
	if (cachedRequest?.cacheMiss) lines.push("Cached request: the provider missed its cache");
	return lines.map((line) => head(oneLine(line), 300));
}

/** A section goes by its heading, or else by its id in words. */
function contents(entry: CompactionEntry, session: SessionView): string {
	const { layout } = storedDetails(entry) ?? {};
	const parts = (layout?.sections ?? []).map(({ id, at }) => {
		const text = entry.summary.slice(...at);
		const name = /^(?:<recorded.*\s+)?#+ ([^,\n]+)/.exec(text)?.[1] ?? id.replaceAll("-", " ");
		return `, ${head(oneLine(name), 40).toLowerCase()} ${tokensIn(text, session)}`;
	});
	const listed = layout ? ` (summary ${tokensIn(entry.summary.slice(...layout.text), session)}${parts.join("")})` : "";
	return `Checkpoint: ${tokensIn(entry.summary, session)} tokens${listed}`;
}

function ownLines(inForce: CompactionEntry, details: Recorded, record: PipelineRecord): string[] {
	const { attempts } = details;
	const { waitedMs } = record;
	const current: Recorded = storedDetails(inForce) ?? {};
	return [
		`Written by: ${oneLine(record.source)}, preset ${oneLine(record.preset)}${attempts ? `, ${counted(attempts, "request")}` : ""}`,
		`Carried verbatim: ${verbatim(current)}`,
		`Repaired: ${repairs(current, inForce.summary)}`,
		...problems(record, details),
		`Time: ${formatDuration(record.durationMs)}${waitedMs === undefined ? "" : `; the agent waited ${formatDuration(waitedMs)}`}`,
		`Cost: ${costOf(record.usage)}`,
	];
}

function foreignLines({ fromHook, usage }: CompactionEntry): string[] {
	return [
		`Written by: ${fromHook ? "another extension or version" : "Pi"}`,
		"Time: not recorded",
		`Cost: ${usage?.cost ? costOf(usage) : "not recorded"}`,
	];
}

export function lastCompactionReport(pi: ExtensionAPI, session: SessionView): string {
	const { branch } = session;
	const [latest, earlier] = standingCompactions(branch).reverse();
	const wasCompacted = branch.some(({ type }) => type === "compaction");
	if (!latest)
		return wasCompacted ? "Every compaction on this branch was undone." : "Nothing has been compacted on this branch.";
	const { entry, inForce, revised } = latest;
	const before = branch.slice(0, branch.indexOf(entry));
	const compacted = compactedHistory([...before, entry]);
	const replaced = compacted.slice(earlier ? compactedHistory(before).length : 0);
	const kept = historyOf({ branch: before }).slice(compacted.length);
	const details: Recorded = storedDetails(entry) ?? {};
	const record = details.pipeline;
	const time = new Date(entry.timestamp).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" });
	const outcome = record ? `→ ${formatCount(record.tokensAfter)} tokens, ${CAUSES[record.reason]}` : "tokens before it";
	const away = sizeOf(compactedHistory(branch), session);
	return [
		`Last compaction: ${time}, ${formatCount((record ?? entry).tokensBefore)} ${outcome}${revised ? `; ${revised} since` : ""}`,
		`Replaced: ${sizeOf(replaced, session)}`,
		`Kept as they were: ${sizeOf(kept, session)}`,
		canRecall(pi) ? `Left to recall: ${away}` : `Only in the session's history: ${away} (the agent has no recall tool)`,
		contents(inForce, session),
		...(record ? ownLines(inForce, details, record) : foreignLines(entry)),
	].join("\n");
}
