import { Type } from "typebox";
import { conversationOf, definePlugin, fitLines, historyOf, itemsOf, type Run, splitAt } from "../../src/index.ts";
import { checkLines } from "./working-state/checks.ts";
import { skillLines } from "./working-state/skills.ts";
import { todoLines } from "./working-state/todos.ts";

const BUDGET_SHARE = 0.015;
/** Below this, the three labels would leave no room for a single line each. */
const SMALLEST_BUDGET = 700;
const SKILLS = "Loaded skills. Reload one by reading its file before you rely on it:";
const CHECKS =
	"Latest runs of tests and builds, newest first, as they ended then. Without an arrow, the exit code is unknown:";

type List = readonly [label: string, lines: readonly string[]];

function sizeOf([label, lines]: List): number {
	return label.length + lines.join("\n").length;
}

/** Each list gets an equal share, and what a short one does not need goes to the longer ones. */
function render(lists: readonly List[], budget: number): string {
	const rendered = new Map<List, string>();
	let room = budget;
	for (const list of lists.toSorted((a, b) => sizeOf(a) - sizeOf(b))) {
		const [label, lines] = list;
		const text = `${label}\n${fitLines(lines, room / (lists.length - rendered.size) - label.length - 3)}`;
		rendered.set(list, text);
		room -= text.length + 2;
	}
	return lists.map((list) => rendered.get(list)).join("\n\n");
}

/** Lists loaded skills, open todo items and the last result of each test or build, computed from the whole branch. */
export default definePlugin({
	name: "working-state",
	options: Type.Object({
		checks: Type.Boolean({ default: true, description: "Whether to list the results of tests and builds." }),
		maxChecks: Type.Integer({ default: 12, minimum: 1, description: "The most commands among them." }),
	}),
	apply(hooks, { checks, maxChecks }) {
		const needs = (run: Run): number => Math.max(SMALLEST_BUDGET, run.room(BUDGET_SHARE, 6000));
		const declaration = { id: "working-state", title: "Working state", needs, least: SMALLEST_BUDGET, reusable: true };
		hooks.section(declaration, ({ session, span, history }, room) => {
			const kept = conversationOf(splitAt(session.context, span.firstKeptEntryId).kept);
			const items = history().concat(itemsOf(kept));
			const keptIds = new Set(kept.map(({ entryId }) => entryId));
			const lists: List[] = [
				[SKILLS, skillLines(items, keptIds, session.cwd)],
				["Open todo items:", todoLines(session.branch, historyOf(session))],
				[CHECKS, checks ? checkLines(items, session.cwd, maxChecks) : []],
			];
			const filled = lists.filter(([, lines]) => lines.length > 0);
			return render(filled, room);
		});
	},
});
