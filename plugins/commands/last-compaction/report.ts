/** Describes a compaction from its session entry alone, so that the report outlives a restart. */
import type { Usage } from "@earendil-works/pi-ai";
import type { CompactionEntry, ExtensionAPI, SessionEntry } from "@earendil-works/pi-coding-agent";
import {
	estimatedTokens,
	formatCost,
	formatCount,
	formatDuration,
	head,
	historyOf,
	oneLine,
	type PipelineRecord,
	type Reason,
	type SpanMessage,
	type StoredDetails,
	storedDetails,
} from "../../../src/index.ts";
import { canRecall, compactedHistory } from "../../../src/kit/index.ts";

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

function sizeOf(messages: readonly SpanMessage[]): string {
	const tokens = estimatedTokens(messages.map(({ message }) => message));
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

function ownLines({ summary }: CompactionEntry, details: Recorded, record: PipelineRecord): string[] {
	const { layout, attempts } = details;
	const size = ([start, end]: readonly [number, number]): string => formatCount(end - start);
	const parts = layout && [{ id: "summary", at: layout.text }, ...layout.sections];
	return [
		`Written by: ${oneLine(record.source)}, preset ${oneLine(record.preset)}${attempts ? `, ${counted(attempts, "request")}` : ""}`,
		...(parts
			? [`Checkpoint, in characters: ${parts.map(({ id, at }) => `${oneLine(id)} ${size(at)}`).join(", ")}`]
			: []),
		`Carried verbatim: ${verbatim(details)}`,
		`Repaired: ${repairs(details, summary)}`,
		...problems(record, details),
		`Time: ${formatDuration(record.durationMs)}`,
		`Cost: ${costOf(record.usage)}`,
	];
}

function foreignLines({ fromHook, summary, usage }: CompactionEntry): string[] {
	return [
		`Written by: ${fromHook ? "another extension or version" : "Pi"}, ${formatCount(summary.length)} characters`,
		"Time: not recorded",
		`Cost: ${usage?.cost ? costOf(usage) : "not recorded"}`,
	];
}

export function lastCompactionReport(pi: ExtensionAPI, branch: readonly SessionEntry[]): string {
	const entry = branch.findLast((candidate) => candidate.type === "compaction");
	if (!entry) return "Nothing has been compacted on this branch.";
	const before = branch.slice(0, branch.indexOf(entry));
	const compacted = compactedHistory([...before, entry]);
	const replaced = compacted.slice(compactedHistory(before).length);
	const kept = historyOf({ branch: before }).slice(compacted.length);
	const details: Recorded = storedDetails(entry) ?? {};
	const record = details.pipeline;
	const time = new Date(entry.timestamp).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" });
	const outcome = record ? `→ ${formatCount(record.tokensAfter)} tokens, ${CAUSES[record.reason]}` : "tokens before it";
	const away = sizeOf(compactedHistory(branch));
	return [
		`Last compaction: ${time}, ${formatCount((record ?? entry).tokensBefore)} ${outcome}`,
		`Replaced: ${sizeOf(replaced)}`,
		`Kept as they were: ${sizeOf(kept)}`,
		canRecall(pi) ? `Left to recall: ${away}` : `Only in the session's history: ${away} (the agent has no recall tool)`,
		...(record ? ownLines(entry, details, record) : foreignLines(entry)),
	].join("\n");
}
