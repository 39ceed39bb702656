import { inspectSession, type PastCompaction } from "../../library/inspect.ts";
import type { TraceStep } from "../../pipeline/record.ts";
import { renderContext } from "../../session/context-chart.ts";
import { formatCost, formatCount, formatDuration } from "../../text/format.ts";
import { oneLine } from "../../text/plain-text.ts";
import { table } from "../../text/table.ts";
import { defineCommand, JSON_FLAG } from "../command.ts";
import { findSession, SESSION_ARGUMENT } from "../find-session.ts";
import { print, printJson, tell } from "../terminal.ts";

function renderStep({ plugin, step, calls, ms, error }: TraceStep): string {
	const name = step ? `${plugin} (${step})` : plugin;
	return `${name} ${formatDuration(ms)}${calls > 1 ? ` in ${calls} calls` : ""}${error ? `, failed: ${error}` : ""}`;
}

function renderCompaction(compaction: PastCompaction, index: number): string {
	const { timestamp, writtenBy, reason, source, tokensBefore, tokensAfter, durationMs, cost, stages, trace } =
		compaction;
	const figures = [
		`${formatCount(tokensBefore)}${tokensAfter === undefined ? "" : ` → ${formatCount(tokensAfter)}`} tokens`,
		`checkpoint of ${formatCount(compaction.summaryTokens)} tokens`,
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
	const title = [`Compaction ${index + 1}`, timestamp, writtenBy, reason, source, compaction.revised]
		.filter(Boolean)
		.join(" · ");
	return [oneLine(title), `  ${figures.join(" · ")}`, table(rows, [1])].join("\n").trimEnd();
}

export default defineCommand({
	argument: SESSION_ARGUMENT,
	flags: { json: JSON_FLAG, trace: { help: "Show the steps of each compaction, with their times" } },
	async run(argument, { json, trace }, signal) {
		const path = await findSession(argument);
		const report = await inspectSession(path, { signal, onWarning: tell });
		if (json) return printJson(report);
		const { entries, formatVersion, model, compactions } = report;
		const past =
			compactions.length > 0
				? compactions.map((one, at) => renderCompaction(trace ? one : { ...one, trace: [] }, at))
				: ["No compactions on this branch."];
		const title = oneLine(`${entries} entries · format version ${formatVersion} · ${model}`);
		print([title, renderContext(report), ...past].join("\n\n"));
	},
});
