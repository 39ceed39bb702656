/** A file whose time of modification falls within a tool call was changed then, whatever the tool is called. */
import { statSync } from "node:fs";
import { resolve, sep } from "node:path";
import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import { head, type Item, type Run } from "../../../src/index.ts";
import { filesChangedInGit, isLookup, pathOf, stringsIn } from "../../../src/kit/index.ts";

/** The clock that stamps files ticks coarsely, and so runs behind the one that stamps entries. */
const CLOCK_LAG_MS = 10;
const MOST_NAMED = 1000;
const MOST_FROM_GIT = 5000;
const READ_CHARS = 2000;

type Period = [start: number, end: number];

/** From each reply to its last result, oldest first. A reply that only looks things up changes nothing. */
function toolPeriods(branch: readonly SessionEntry[], cut: string): Period[] {
	const periods: Period[] = [];
	let start = 0;
	for (const entry of branch) {
		if (entry.id === cut) break;
		const message = entry.type === "message" ? entry.message : undefined;
		if (message?.role === "assistant") start = Math.max(message.timestamp, Date.parse(entry.timestamp) - CLOCK_LAG_MS);
		if (message?.role !== "toolResult" || isLookup({ tool: { name: message.toolName, arguments: {} } })) continue;
		periods.push([start, message.timestamp + 1]);
	}
	return periods;
}

function isWithin(time: number, periods: readonly Period[]): boolean {
	let [low, high] = [0, periods.length];
	while (low < high) {
		const middle = (low + high) >> 1;
		if ((periods[middle]?.[1] ?? 0) < time) low = middle + 1;
		else high = middle;
	}
	return (periods[low]?.[0] ?? Infinity) <= time;
}

/** Every word of the latest calls that could be a file of the project. The disk decides whether it is one. */
function namedInCalls(items: readonly Item[], cwd: string): string[] {
	const words = new Set<string>();
	for (const item of items.toReversed()) {
		if (words.size >= MOST_NAMED) break;
		if (item.kind !== "call") continue;
		const path = pathOf(item);
		const texts = path ? [] : [...stringsIn(item.tool?.arguments)].map(([, text]) => head(text, READ_CHARS));
		const found = texts.join(" ").match(/[^\s"'`=<>|;&(),]+/g) ?? [];
		for (const word of path ? [path] : found.filter((one) => /[./]/.test(one))) words.add(word);
	}
	return [...words].map((word) => resolve(cwd, word)).filter((path) => path.startsWith(cwd + sep));
}

function modifiedAt(path: string): number | undefined {
	try {
		const stats = statSync(path, { throwIfNoEntry: false });
		return stats?.isFile() ? stats.mtimeMs : undefined;
	} catch {
		return undefined;
	}
}

/** Absolute paths, each with its time of modification. `items` are those before the cut. */
export async function changedOnDisk(items: readonly Item[], run: Run): Promise<[path: string, time: number][]> {
	const periods = toolPeriods(run.session.branch, run.span.firstKeptEntryId);
	if (periods.length === 0) return [];
	const fromGit = run.shared(filesChangedInGit);
	const named = namedInCalls(items, run.session.cwd);
	const candidates = new Set([...named, ...(await fromGit).slice(0, MOST_FROM_GIT)]);
	return [...candidates].flatMap((path): [string, number][] => {
		const time = modifiedAt(path);
		return time !== undefined && isWithin(time, periods) ? [[path, time]] : [];
	});
}
