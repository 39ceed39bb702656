/** What a shell command was for, and how it ended. */

import { type Item, NESTED_CALL } from "../../session/items.ts";
import { head, oneLine, plainText, shortLine, tail } from "../../text/plain-text.ts";
import { commandOf } from "./calls.ts";

const TASK = "(?:test|check|build|lint|typecheck|type-check|verify|compile|ci|e2e|vet|clippy|spec|package|assemble)";
const WRAPPER = String.raw`(?:(?:\w+=\S*|time|timeout \S+|sudo|env|npx|bunx|-y|--yes|(?:pnpm|npm|yarn|bundle) exec|(?:uv|poetry|pipenv|pdm) run|python[\d.]* -m) ){0,6}`;
const RUNNER =
	"(?:npm|pnpm|yarn|bun|deno|cargo|go|dotnet|mvnw?|gradlew?|swift|zig|mix|dart|flutter|sbt|bazel|mise|just|task|rake|composer|turbo|nx|vite|next|docker|cabal|stack)";
const TOOL =
	"(?:pytest|unittest|tox|nox|vitest|jest|mocha|ava|playwright test|tsc|tsgo|eslint|biome (?:check|ci|lint)|ruff|mypy|pyright|rspec|rubocop|phpunit|ctest|make|ninja|cmake --build|xcodebuild|golangci-lint|govulncheck|(?:node|tsx) (?:\\S+ ){0,3}--test)";
const CHECK = new RegExp(
	String.raw`^${WRAPPER}(?:\S{0,80}[/\\])?(?:${TOOL}(?: |$)|${RUNNER}(?:\.(?:cmd|bat|exe))? (?!(?:install|i|add|remove|ci|view|info|get|mod|exec)(?: |$))(?:\S+ ){0,4}?(?:[\w:-]{0,60}:)?${TASK}s?(?:[:_-]\S*)?(?: |$))|^(?:(?:ba)?sh )?\S{0,80}?\b(?:run[-_])?${TASK}s?\.(?:sh|ps1)(?: |$)`,
);
const MENTIONS_CHECK = new RegExp(String.raw`\b(?:${TOOL}|${TASK})|_test`);
const LOOKS_AROUND =
	/^(?:ls|cat|head|tail|grep|rg|find|fd|wc|pwd|echo|which|tree|sleep|date|true|nl|stat|diff|awk|sed -n|git (?:status|diff|log|show|grep|blame))(?: |$)/;
/** After any of these, quoted or not, the shell's exit code may be that of another command. `&&` hides no failure. */
const HIDES_EXIT = /[|;&\n`]|\$\(|[<>]\(|(?:^|[\s(])!\s/;
const NAMES_ERROR =
	/\b(?:\w{0,30}Error|error|ERROR|fatal|FAIL(?:ED)?|failed|Exception|denied|not found|No such)\b|^\S{1,200}:\d+:\d+/;
const EXIT_LINE = /^(?:Command exited with code|\(exit code) \d+\)?$/;
const COMMAND_CHARS = 2000;
const LINE_CHARS = 160;
const ENDING_LINES = 4;
/** Only the end of a long output is read. */
const READ_CHARS = 8000;

/** One run of a shell command. @inline */
export interface CommandOutcome {
	/** As it was typed, on one line. */
	readonly command: string;
	/** The commands that it chains, each with the folder that it changed to. Those that only look around are left out. */
	readonly steps: readonly string[];
	/** The tests, builds and linters among them. */
	readonly checks: readonly string[];
	/** Missing unless it is certain to be the command's own. */
	readonly exitCode: number | undefined;
	/** The lines at the end of its output that are not blank. */
	readonly lines: readonly string[];
	/** ` → ok` or ` → failed, exit 2`, and `Output ends: "…"`. The verdict is empty without an exit code. */
	readonly verdict: string;
	readonly ending: string;
}

export function outputLines(output: string): string[] {
	const lines = plainText(tail(output, READ_CHARS)).split("\n");
	return lines
		.slice(output.length > READ_CHARS && lines.length > 1 ? 1 : 0)
		.map((line) => shortLine(line, LINE_CHARS))
		.filter((line) => line && !EXIT_LINE.test(line) && line !== "(no output)");
}

/** Of a run that is known to have failed: the first lines that name an error, and the last line. */
export function errorLines(lines: readonly string[]): string[] {
	const own = lines.filter((line) => !/^npm (?:error|ERR!)/.test(line));
	const named = [...new Set(own.slice(0, -1).filter((line) => NAMES_ERROR.test(line)))];
	return named.length > 0 ? [...named.slice(0, ENDING_LINES - 1), ...own.slice(-1)] : lines.slice(-ENDING_LINES);
}

/** ` → ok` or ` → failed, exit 2`. Nothing without an exit code. */
export function verdictOf(exitCode: number | undefined): string {
	if (exitCode === undefined) return "";
	return exitCode === 0 ? " → ok" : ` → failed, exit ${exitCode}`;
}

/** A passed run needs less of its output than one whose result has to be read from it. */
function endingOf(lines: readonly string[], exitCode: number | undefined, isCheck: boolean): string {
	const whenPassed = isCheck ? 2 : 1;
	const last = lines.slice(-(exitCode === 0 ? whenPassed : ENDING_LINES));
	return last.length > 0 ? `Output ends: ${JSON.stringify(last.join("\n"))}` : "No output.";
}

function stepsIn(command: string, cwd: string): { name: string; isCheck: boolean }[] {
	let folder = "";
	// What follows `<<` is a document, what is quoted is an argument, and what follows a pipe only reads output.
	const chained = (command.split("<<")[0] ?? "").replaceAll("||", ";").match(/(?:"[^"]*"|'[^']*'|>&|[^;&\n(])+/g) ?? [];
	return chained.flatMap((text) => {
		const step = oneLine(text).replace(/ ?\| .*| [12]?>.*/, "");
		if (step.startsWith("cd ")) folder = step.slice(3) === cwd ? "" : step.slice(3).replace(`${cwd}/`, "");
		if (!step || step.startsWith("cd ")) return [];
		const isCheck = CHECK.test(step) && !/\| wc|\| grep -c| --(?:help|version)\b/.test(text);
		if (!isCheck && LOOKS_AROUND.test(step) && !/ >>? ?(?!\/dev\/)[^&> ]/.test(text)) return [];
		return { name: `${folder && `cd ${folder} && `}${step}`, isCheck };
	});
}

function commandRun(item: Item): string | undefined {
	return item.kind === "result" || item.kind === "shell" ? commandOf(item) : undefined;
}

/** The `checks` of {@link outcomeOf}, without the cost of reading the output. */
export function checksOf(item: Item, cwd: string): string[] {
	const command = head(commandRun(item) ?? "", COMMAND_CHARS);
	if (!MENTIONS_CHECK.test(command)) return [];
	return stepsIn(command, cwd).flatMap(({ name, isCheck }) => (isCheck ? name : []));
}

/** Nothing unless the item is the result of a shell command, the agent's or the user's. */
export function outcomeOf(item: Item, cwd: string): CommandOutcome | undefined {
	const whole = commandRun(item);
	if (!whole) return undefined;
	const isOwn = !HIDES_EXIT.test(whole.trim().replace(/&&|[<>]&[\d-]|&>/g, " "));
	const exitCode = isOwn ? item.exitCode : undefined;
	const checks = checksOf(item, cwd);
	const lines = outputLines(item.kind === "shell" ? item.text.replace(`$ ${whole}`, "") : item.text);
	return {
		command: shortLine(head(whole.trim(), COMMAND_CHARS).replaceAll("\n", " ⏎ "), 240),
		steps: stepsIn(head(whole, COMMAND_CHARS), cwd).map(({ name }) => name),
		checks,
		exitCode,
		lines,
		verdict: verdictOf(exitCode),
		ending: item.text.startsWith(NESTED_CALL)
			? `Run by a script (status: ${item.text.slice(NESTED_CALL.length)}); its output is not recorded.`
			: endingOf(lines, exitCode, checks.length > 0),
	};
}
