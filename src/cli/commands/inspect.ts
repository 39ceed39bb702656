import { inspectSession, type PastCompaction, type SessionReport } from "../../library/inspect.ts";
import type { TraceStep } from "../../pipeline/record.ts";
import { formatCost, formatCount, formatDuration } from "../../text/format.ts";
import { head, oneLine } from "../../text/plain-text.ts";
import { defineCommand, JSON_FLAG } from "../command.ts";
import { print, printJson, table, tell } from "../terminal.ts";

const BAR_WIDTH = 32;
const NAME_WIDTH = 28;

function bar(share: number): string {
	const eighths = Math.max(1, Math.round(share * BAR_WIDTH * 8));
	return "█".repeat(eighths >> 3) + " ▏▎▍▌▋▊▉".charAt(eighths & 7).trim();
}

function percent(part: number, whole: number): string {
	return `${Math.round((100 * part) / whole)}%`;
}

function renderContext({ parts, contextTokens, contextWindow }: SessionReport): string {
	const unseen = contextTokens - parts.reduce((sum, { tokens }) => sum + tokens, 0);
	const largest = Math.max(parts[0]?.tokens ?? 0, unseen);
	const row = (name: string, count: string, tokens: number): string[] => [
		head(name, NAME_WIDTH),
		count,
		formatCount(tokens),
		percent(tokens, contextTokens),
		bar(tokens / largest),
	];
	const rows = parts.map(({ name, count, tokens }) => row(name, `${count}×`, tokens));
	const hasUnseen = unseen >= contextTokens / 100 && unseen > 0;
	if (hasUnseen) rows.push(row("unaccounted for *", "", unseen));
	const window = contextWindow ? `, ${percent(contextTokens, contextWindow)} of ${formatCount(contextWindow)}` : "";
	return [
		`Context: ${formatCount(contextTokens)} tokens${window}`,
		table(rows, [1, 2, 3]),
		hasUnseen && "  * The provider's count above the estimate: prompts and tools not in the file, denser text.",
	]
		.filter(Boolean)
		.join("\n");
}

function renderStep({ plugin, step, calls, ms, error }: TraceStep): string {
	const name = step ? `${plugin} (${step})` : plugin;
	return `${name} ${formatDuration(ms)}${calls > 1 ? ` in ${calls} calls` : ""}${error ? `, failed: ${error}` : ""}`;
}

function renderCompaction(compaction: PastCompaction, index: number): string {
	const { timestamp, writtenBy, reason, source, tokensBefore, tokensAfter, durationMs, cost, stages, trace } =
		compaction;
	const figures = [
		`${formatCount(tokensBefore)}${tokensAfter === undefined ? "" : ` → ${formatCount(tokensAfter)}`} tokens`,
		`checkpoint of ${formatCount(compaction.summaryChars)} characters`,
		durationMs === undefined ? "time not recorded" : formatDuration(durationMs),
		typeof cost === "number" ? formatCost(cost) : "cost not recorded",
	];
	const times: Readonly<Record<string, number | undefined>> = stages ?? {};
	const byHook = Map.groupBy(Array.isArray(trace) ? trace : [], ({ hook }: TraceStep) => hook);
	const rows = [...byHook].map(([hook, steps]) => [
		hook,
		times[hook] === undefined ? "" : formatDuration(times[hook]),
		steps.map(renderStep).join(", "),
	]);
	const title = [`Compaction ${index + 1}`, timestamp, writtenBy, reason, source].filter(Boolean).join(" · ");
	return [oneLine(title), `  ${figures.join(" · ")}`, table(rows, [1])].join("\n").trimEnd();
}

export default defineCommand({
	argument: "<session.jsonl>",
	flags: { json: JSON_FLAG },
	async run(path, { json }, signal) {
		const report = await inspectSession(path, { signal, onWarning: tell });
		if (json) return printJson(report);
		const { entries, formatVersion, model, compactions } = report;
		const past = compactions.length > 0 ? compactions.map(renderCompaction) : ["No compactions on this branch."];
		const title = oneLine(`${entries} entries · format version ${formatVersion} · ${model}`);
		print([title, renderContext(report), ...past].join("\n\n"));
	},
});
