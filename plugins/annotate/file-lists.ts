import { Type } from "typebox";
import { definePlugin, fitLines, historyOf, itemsOf, oneLine, type Run } from "../../src/index.ts";
import { displayPath, isEdit, pathOf } from "../shared/tools.ts";

const BUDGET_SHARE = 0.025;

/** Newest first, from the whole branch: Pi passes on no file lists once an extension has written a summary. */
function touchedFiles({ session, span }: Run): { read: string[]; changed: string[] } {
	const read = new Set<string>();
	const changed = new Set<string>();
	for (const item of itemsOf(historyOf(session, span.firstKeptEntryId)).reverse()) {
		const path = item.kind === "result" && !item.failed ? pathOf(item) : undefined;
		if (path && isEdit(item)) changed.add(path);
		else if (path && item.tool?.name === "read") read.add(path);
	}
	const display = (paths: Set<string>): Set<string> =>
		new Set([...paths].map((path) => displayPath(path, session.cwd)));
	const changedNames = display(changed);
	return { read: [...display(read)].filter((path) => !changedNames.has(path)), changed: [...changedNames] };
}

function listing(label: string, paths: readonly string[], max: number, budget: number): string {
	const lines = paths.slice(0, max).map((path) => `- ${oneLine(path) === path ? path : JSON.stringify(path)}`);
	return paths.length > 0 ? `${label}\n${fitLines(lines, budget - label.length - 3, paths.length - lines.length)}` : "";
}

/** Lists the files that the compacted history read and changed. A file that was changed is listed only as that. */
export default definePlugin({
	name: "file-lists",
	options: Type.Object({
		maxRead: Type.Integer({ default: 40, minimum: 0, description: "The most files listed as read." }),
		maxChanged: Type.Integer({ default: 60, minimum: 0, description: "The most files listed as changed." }),
	}),
	apply(hooks, { maxRead, maxChanged }) {
		hooks.annotate.tap((sections, run) => {
			const { read, changed } = touchedFiles(run);
			if (read.length + changed.length === 0) return sections;
			const budget = run.room(BUDGET_SHARE, 40_000);
			const changedList = listing("Written or edited:", changed, maxChanged, read.length > 0 ? budget * 0.65 : budget);
			const readList = listing("Read:", read, maxRead, budget - changedList.length);
			const listed = (paths: string[], max: number): string[] => paths.slice(0, Math.min(max, 1000));
			// The names under which Pi's own summaries store these lists.
			run.record({ readFiles: listed(read, maxRead), modifiedFiles: listed(changed, maxChanged) });
			const body = [changedList, readList].filter(Boolean).join("\n\n");
			return [...sections, { id: "files", title: "Files, most recent first", body, budget }];
		});
	},
});
