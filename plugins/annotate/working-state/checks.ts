/** The last result of each test, build or lint command. */
import type { Item } from "../../../src/index.ts";
import { checksOf, outcomeOf } from "../../shared/command-outcome.ts";
import { isEdit } from "../../shared/tools.ts";
import { dateOf } from "../../shared/user-words/user-ledger.ts";

const MOST_COMMANDS = 12;

/** One line for each of the latest commands, newest first. A command is left out once all of its checks have run again. */
export function checkLines(items: readonly Item[], cwd: string): string[] {
	const seen = new Set<string>();
	const lines: string[] = [];
	let editedSince = false;
	for (const item of items.toReversed()) {
		editedSince ||= item.kind === "result" && !item.failed && isEdit(item);
		const outcome = checksOf(item, cwd).some((check) => !seen.has(check)) && outcomeOf(item, cwd);
		if (!outcome) continue;
		if (lines.length === MOST_COMMANDS) return [...lines, "(older commands left out)"];
		for (const check of outcome.checks) seen.add(check);
		const when = `${dateOf(item.timestamp)}${editedSince ? ", before later edits" : ""}`;
		const output = outcome.lines[0] ? ` Output: ${JSON.stringify(outcome.lines[0])}` : "";
		lines.push(`- $ ${outcome.command} → ${outcome.verdict} (${when}).${output}`);
	}
	return lines;
}
