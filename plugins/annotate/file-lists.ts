import { Type } from "typebox";
import { definePlugin, fitLines, oneLine, type Run } from "../../src/index.ts";
import { displayPath, editedPaths, pathOf } from "../../src/kit/index.ts";
import { changedOnDisk } from "./file-lists/on-disk.ts";

const BUDGET_SHARE = 0.025;
/** Both labels, and a file or two. */
const LEAST_CHARS = 300;
const MOST_STORED = 1000;
/** Pi loads these only from the working directory upwards. One further down is known only while it is in the context. */
const INSTRUCTIONS = /(?:^|[\\/])(?:AGENTS(?:\.override)?|CLAUDE)\.(?:md|MD)$/;

type Touch = readonly [path: string, time: number];

/** Each file once, under one name, the latest first. */
function newestFirst(touches: readonly Touch[], cwd: string): Touch[] {
	const latest = new Map<string, number>();
	const names = new Map<string, string>();
	for (const [path, time] of touches.toSorted((a, b) => a[1] - b[1]).reverse()) {
		const name = names.get(path) ?? displayPath(path, cwd);
		names.set(path, name);
		if (!latest.has(name)) latest.set(name, time);
	}
	return [...latest];
}

/** From the whole branch: Pi passes on no file lists once an extension has written a summary. */
async function touchedFiles(run: Run): Promise<Record<"read" | "changed" | "gone", string[]>> {
	const { session, state } = run;
	const items = run.history();
	// The disk shows only a file's last change, so what it showed is remembered.
	const earlier = state?.v === 1 ? (state.data as Touch[]) : [];
	const disk = await changedOnDisk(items, run);
	const onDisk = newestFirst([...earlier, ...disk.changed], session.cwd);
	if (onDisk.length > 0) run.setState({ v: 1, data: onDisk.slice(0, MOST_STORED) });

	const results = items.filter(({ kind, failed }) => kind === "result" && !failed);
	const [edits, reads]: [Touch[], Touch[]] = [[...onDisk], []];
	for (const item of results) {
		for (const path of editedPaths(item)) edits.push([path, item.timestamp]);
		const path = item.tool?.name === "read" ? pathOf(item) : undefined;
		if (path !== undefined) reads.push([path, item.timestamp]);
	}
	const changed = new Map(newestFirst(edits, session.cwd));
	const read = newestFirst(reads, session.cwd).flatMap(([path]) => (changed.has(path) ? [] : path));
	const ordered = (paths: string[]): string[] => paths.sort((a, b) => +INSTRUCTIONS.test(b) - +INSTRUCTIONS.test(a));
	return {
		read: ordered(read),
		changed: ordered([...changed.keys()]),
		gone: [...disk.gone].map((path) => displayPath(path, session.cwd)),
	};
}

function lineOf(path: string, gone: readonly string[]): string {
	const line = `- ${oneLine(path) === path ? path : JSON.stringify(path)}`;
	if (gone.includes(path)) return `${line} (no longer there)`;
	return INSTRUCTIONS.test(path) ? `${line} (instructions: read it again before you work in its folder)` : line;
}

/** Lists the files that the compacted history read and changed. A file that was changed is listed only as that. */
export default definePlugin({
	name: "file-lists",
	options: Type.Object({
		maxRead: Type.Integer({ default: 40, minimum: 0, description: "The most files listed as read." }),
		maxChanged: Type.Integer({ default: 60, minimum: 0, description: "The most files listed as changed." }),
	}),
	apply(hooks, { maxRead, maxChanged }) {
		const needs = (run: Run): number => run.room(BUDGET_SHARE, 40_000);
		const declaration = {
			id: "files",
			title: "Files, most recent first",
			needs,
			least: LEAST_CHARS,
			inBranchSummary: true,
			reusable: true,
		};
		hooks.section(declaration, async (run, budget) => {
			const { read, changed, gone } = await touchedFiles(run);
			if (read.length + changed.length === 0) return undefined;
			const listing = (label: string, paths: readonly string[], max: number, room: number): string => {
				if (paths.length === 0) return "";
				const lines = paths.slice(0, max).map((path) => lineOf(path, gone));
				return `${label}\n${fitLines(lines, room - label.length - 3, paths.length - lines.length)}`;
			};
			const changedList = listing("Written or edited:", changed, maxChanged, read.length > 0 ? budget * 0.65 : budget);
			const readList = listing("Read:", read, maxRead, budget - changedList.length);
			const listed = (paths: string[], max: number): string[] => paths.slice(0, Math.min(max, MOST_STORED));
			// The names under which Pi's own summaries store these lists.
			run.record({ readFiles: listed(read, maxRead), modifiedFiles: listed(changed, maxChanged) });
			return [changedList, readList].filter(Boolean).join("\n\n");
		});
	},
});
