/** The last run of each test, build or lint command. */
import { formatTime, type Item } from "../../../src/index.ts";
import { checksOf, commandOf, isEdit, isLookup, outcomeOf } from "../../../src/kit/index.ts";

/** One line for each of the latest commands, newest first. A command is left out once all of its checks have run again. */
export function checkLines(items: readonly Item[], cwd: string, most: number): string[] {
	const seen = new Set<string>();
	const lines: string[] = [];
	let editedSince = false;
	let mayHavePassedSince = false;
	let ranSince = false;
	let ranUnknownSince = false;
	for (const item of items.toReversed()) {
		editedSince ||= item.kind === "result" && !item.failed && isEdit(item);
		// Any command can have changed a file.
		ranSince ||=
			(item.kind === "result" || item.kind === "shell") && !isLookup(item) && checksOf(item, cwd).length === 0;
		ranUnknownSince ||=
			item.kind === "result" &&
			item.text.startsWith("nested call: ") &&
			/^(?:bash|powershell)$/.test(item.tool?.name ?? "") &&
			!commandOf(item);
		const outcome = checksOf(item, cwd).some((check) => !seen.has(check)) && outcomeOf(item, cwd);
		if (!outcome) continue;
		if (lines.length === most) return [...lines, "(older commands left out)"];
		const { command, checks, exitCode, verdict, ending } = outcome;
		for (const check of checks) seen.add(check);
		// Its output would be read as the present state, which it has the least claim to be.
		if (exitCode === undefined && editedSince && mayHavePassedSince) continue;
		const notes = [
			formatTime(item.timestamp),
			editedSince ? "before later edits" : ranSince && "before later commands",
			mayHavePassedSince && exitCode !== 0 && "may be out of date: later runs are above",
			ranUnknownSince && "a script has since run commands that are not listed",
		];
		lines.push(`- $ ${command}${verdict} (${notes.filter(Boolean).join(", ")}). ${ending}`);
		mayHavePassedSince ||= !exitCode;
	}
	return lines;
}
