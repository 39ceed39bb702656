/** The text of `stats`, for a terminal of 80 columns. */
import { formatCost, formatCount, formatDuration } from "../text/format.ts";
import { table } from "../text/table.ts";
import type { Stats, Tally } from "./tally.ts";

const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** A figure that older compactions did not record. */
function partly({ unrecorded }: Tally, known: number, text: string): string {
	if (unrecorded === 0) return text;
	return known > 0 ? `${text} + unknown` : "unknown";
}

function cached({ summaryCachedTokens: read, summaryInputTokens: sent }: Tally): string {
	return sent === 0 ? "-" : `${Math.floor((100 * read) / sent)}% of ${formatCount(sent)} tokens`;
}

function unused(tally: Tally): string {
	const { unusedDrafts: count, unusedDraftCost: cost } = tally;
	return partly(tally, count, count > 0 ? `${count}, ${formatCost(cost)}` : "none recorded");
}

function difference({ bill, piAloneEstimate: estimate }: Tally): string {
	const gap = Math.abs(estimate - bill);
	if (gap < 0.00005) return "none";
	const share = estimate > 0 ? ` (${Math.round((100 * gap) / estimate)}%)` : "";
	return `${bill < estimate ? "saved" : "lost"} ${formatCost(gap)}${share}`;
}

const ROWS: readonly (readonly [string, (tally: Tally) => string])[] = [
	[
		"Compactions",
		({ compactions, otherCompactions: others }) => `${compactions}${others ? `, and ${others} not ours` : ""}`,
	],
	[
		"Time waited",
		(tally) =>
			partly(tally, tally.compactions - tally.unrecorded, tally.compactions > 0 ? formatDuration(tally.waitedMs) : "-"),
	],
	["Summaries cost", ({ summaryCost }) => formatCost(summaryCost)],
	["Read from the cache", cached],
	["Unused drafts", unused],
	["Whole bill", ({ bill }) => formatCost(bill)],
	["Pi alone, estimated", ({ piAloneEstimate }) => formatCost(piAloneEstimate)],
	["Difference, estimated", difference],
];

export function renderStats({ days, session, project }: Stats): string {
	const { sessions, unrecorded, unpriced, skipped } = project;
	return [
		`Compaction stats, ${days ? `last ${counted(days, "day")}` : "all time"}`,
		table([
			["", "This session", `Project, ${counted(sessions, "session")}`],
			...ROWS.map(([label, cell]) => [label, cell(session), cell(project)]),
		]),
		"The estimate gives Pi the same turns, even those that re-read compacted text.",
		unrecorded > 0 && `Unknown: ${counted(unrecorded, "older compaction")} recorded neither waits nor drafts.`,
		unpriced > 0 && `The estimate could not price ${counted(unpriced, "request")}, and takes the real cost.`,
		skipped > 0 && `Skipped, as unreadable lines or files: ${skipped}.`,
	]
		.filter(Boolean)
		.join("\n");
}
