/** A file whose time of change falls within a tool call was changed then, whatever the tool is called. */
import { existsSync, statSync } from "node:fs";
import { resolve, sep } from "node:path";
import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import { head, type Item, type Run } from "../../../src/index.ts";
import { filesChangedInGit, isLookup, pathOf, stringsIn } from "../../../src/kit/index.ts";

/** The clock that stamps files ticks coarsely, and so runs behind the one that stamps entries. */
const CLOCK_LAG_MS = 10;
const MOST_NAMED = 1000;
/** What older calls changed was found by earlier compactions, and is remembered. */
const LATEST_ITEMS = 20_000;
const MOST_FROM_GIT = 5000;
const READ_CHARS = 2000;

type Period = [start: number, end: number];

/** From each reply to its last result, oldest first. A reply that only looks things up changes nothing. */
function toolPeriods(branch: readonly SessionEntry[]): Period[] {
	const periods: Period[] = [];
	let start = 0;
	for (const entry of branch) {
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

/** The words of the latest calls that could be files of the project, each with the time of the last such call. */
function namedInCalls(items: readonly Item[], cwd: string): Map<string, number> {
	const words = new Map<string, number>();
	for (const item of items.slice(-LATEST_ITEMS).reverse()) {
		if (words.size >= MOST_NAMED) break;
		if (item.kind !== "call") continue;
		const path = pathOf(item);
		const texts = path ? [] : [...stringsIn(item.tool?.arguments)].map(([, text]) => head(text, READ_CHARS));
		const found = texts.join(" ").match(/[^\s"'`=<>|;&(),]+/g) ?? [];
		for (const word of path ? [path] : found.filter((one) => /[./]/.test(one))) {
			words.set(word, words.get(word) || (isLookup(item) ? 0 : item.timestamp));
		}
	}
	const named = [...words].map(([word, time]) => [resolve(cwd, word), time] as const).sort((a, b) => a[1] - b[1]);
	return new Map(named.filter(([path]) => path.startsWith(cwd + sep)));
}

/** A move leaves the time of modification as it was, and shows in the second one. */
function timesOf(path: string): number[] {
	try {
		const stats = statSync(path, { throwIfNoEntry: false });
		return stats?.isFile() ? [stats.mtimeMs, stats.ctimeMs] : [];
	} catch {
		return [];
	}
}

/** What the disk shows. The paths are absolute. */
export interface OnDisk {
	readonly changed: [path: string, time: number][];
	/** Git knows them as changed, and they are not there. */
	readonly gone: ReadonlySet<string>;
}

/** `items` are those before the cut. */
export async function changedOnDisk(items: readonly Item[], run: Run): Promise<OnDisk> {
	const { branch, cwd } = run.session;
	const all = toolPeriods(branch);
	if (all.length === 0) return { changed: [], gone: new Set() };
	const cut = branch.findLastIndex(({ id }) => id === run.span.firstKeptEntryId);
	const beforeCut = all.slice(0, all.length - toolPeriods(branch.slice(cut)).length);
	const asked = run.shared(filesChangedInGit);
	const named = namedInCalls(items, cwd);
	const fromGit = (await asked).slice(0, MOST_FROM_GIT);
	const gone = new Set(fromGit.filter((path) => !existsSync(path)));
	const changed = [...new Set([...named.keys(), ...fromGit])].flatMap((path): [string, number][] => {
		// A later change hides an earlier one, so it counts for a file that was named before the cut.
		const periods = named.has(path) ? all : beforeCut;
		const time = gone.has(path) ? named.get(path) : timesOf(path).find((one) => isWithin(one, periods));
		return time ? [[path, time]] : [];
	});
	return { changed, gone };
}
