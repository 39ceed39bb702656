/** What a shell command was for, and how it ended. */
import { head, type Item, oneLine, plainText, tail } from "../../src/index.ts";
import { commandOf } from "./tools.ts";

const TASK = "(?:test|check|build|lint|typecheck|type-check|verify|compile|ci|e2e|vet|clippy|spec|package|assemble)";
const WRAPPER = String.raw`(?:(?:\w+=\S*|time|timeout \S+|sudo|env|npx|bunx|-y|--yes|(?:pnpm|npm|yarn|bundle) exec|(?:uv|poetry|pipenv|pdm) run|python[\d.]* -m) ){0,6}`;
const RUNNER =
	"(?:npm|pnpm|yarn|bun|deno|cargo|go|dotnet|mvnw?|gradlew?|swift|zig|mix|dart|flutter|sbt|bazel|mise|just|task|rake|composer|turbo|nx|vite|next|docker|cabal|stack)";
const TOOL =
	"(?:pytest|unittest|tox|nox|vitest|jest|mocha|ava|playwright test|tsc|tsgo|eslint|biome (?:check|ci|lint)|ruff|mypy|pyright|rspec|rubocop|phpunit|ctest|make|ninja|cmake --build|xcodebuild|golangci-lint|govulncheck|(?:node|tsx) (?:\\S+ ){0,3}--test)";
const CHECK = new RegExp(
	String.raw`^${WRAPPER}(?:\S{0,80}/)?(?:${TOOL}(?: |$)|${RUNNER} (?!(?:install|i|add|remove|ci|view|info|get|mod|exec)(?: |$))(?:\S+ ){0,4}?(?:[\w:-]{0,60}:)?${TASK}s?(?:[:_-]\S*)?(?: |$))|^(?:(?:ba)?sh )?\S{0,80}?\b(?:run[-_])?${TASK}s?\.sh(?: |$)`,
);
const MENTIONS_CHECK = new RegExp(String.raw`\b(?:${TOOL}|${TASK})|_test`);
const LOOKS_AROUND =
	/^(?:ls|cat|head|tail|grep|rg|find|fd|wc|pwd|echo|which|tree|sleep|date|true|nl|stat|diff|awk|sed -n|git (?:status|diff|log|show|grep|blame))(?: |$)/;
const TRIMS_OUTPUT = /(?: 2>&1)?(?: \| (?:grep|rg|tail|head)[^&;]*)?$/;
const REPORTS_FAILURE =
	/\berror(?: TS\d|\[E\d|:)|^(?:npm (?:error|ERR!)|(?:--- )?FAIL|not ok |panic:|Traceback |E {2,})|\b[1-9]\d{0,5} (?:failed|failing|errors?\b)|\bfail [1-9]|BUILD FAIL|\*\*\* .{0,200}Error \d/;
const EXPLAINS =
	/\b(?:\w{0,30}Error|error|ERROR|fatal|FAIL(?:ED)?|failed|Exception|denied|not found|No such)\b|^\S{1,200}:\d+:\d+/;
const SUMS_UP = /\d (?:passed|passing|failed|failing|tests?|issues?|errors?)\b|\b(?:pass|fail) \d|^ok\s|test result:/;
const EXIT_LINE = /^(?:Command exited with code|\(exit code) (\d+)\)?$/;
const COMMAND_CHARS = 2000;
const LINE_CHARS = 200;
/** Only the end of a long output is read. */
const READ_CHARS = 8000;

/** One run of a shell command. */
export interface CommandOutcome {
	/** The command on one line, without what only trims its output. */
	readonly command: string;
	/** The commands that it chains, each with the folder that it changed to. Those that only look around are left out. */
	readonly steps: readonly string[];
	/** The tests, builds and linters among them. */
	readonly checks: readonly string[];
	readonly failed: boolean;
	/** `ok`, `failed, exit 2` or the like. */
	readonly verdict: string;
	/** The lines of output that say most about the ending. */
	readonly lines: readonly string[];
}

/** A line of at most `length` characters. */
export function shortLine(text: string, length: number): string {
	const line = oneLine(head(text, length * 4));
	return line.length > length || text.length > length * 4 ? `${head(line, length - 1)}…` : line;
}

/** Up to `count` lines of an output: those that name an error if it failed, else totals, else the last. */
export function tellingLines(output: string, failed: boolean, count: number): string[] {
	const lines = plainText(tail(output, READ_CHARS))
		.split("\n")
		.map((line) => shortLine(line, LINE_CHARS))
		.filter((line) => /[\p{L}\p{N}]/u.test(line) && !EXIT_LINE.test(line) && line !== "(no output)");
	const unique = [...new Set(lines)];
	if (!failed) return [unique.findLast((line) => SUMS_UP.test(line)) ?? lines.at(-1) ?? []].flat();
	const causes = unique.filter((line) => EXPLAINS.test(line) && !/^npm (?:error|ERR!)/.test(line));
	if (causes.length === 0) return unique.slice(-count);
	return causes.length > count ? [...causes.slice(0, count - 1), ...causes.slice(-1)] : causes;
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

function reportsFailure(output: string): boolean {
	const lines = plainText(output).split("\n");
	return lines.some((line) => REPORTS_FAILURE.test(line.trim()));
}

function commandRun(item: Item): string | undefined {
	return item.kind === "result" || item.kind === "shell" ? commandOf(item) : undefined;
}

/** {@link CommandOutcome.checks}, without the cost of reading the output. */
export function checksOf(item: Item, cwd: string): string[] {
	const command = head(commandRun(item) ?? "", COMMAND_CHARS);
	if (!MENTIONS_CHECK.test(command)) return [];
	return stepsIn(command, cwd).flatMap(({ name, isCheck }) => (isCheck ? name : []));
}

/** Nothing unless the item is the result of a shell command, the agent's or the user's. */
export function outcomeOf(item: Item, cwd: string): CommandOutcome | undefined {
	const whole = commandRun(item);
	if (!whole) return undefined;
	const typed = head(whole, COMMAND_CHARS);
	const steps = stepsIn(typed, cwd);
	const checks = checksOf(item, cwd);
	const output = tail(item.kind === "shell" ? item.text.replace(`$ ${whole}`, "") : item.text, READ_CHARS).trimEnd();
	const exit = EXIT_LINE.exec(output.slice(output.lastIndexOf("\n") + 1))?.[1];
	// `npm test | tail` exits with 0 whatever the tests did, and `npm test | grep FAIL` with 1 if they passed.
	const hidesExit = checks.length > 0 && /[|;\n]/.test(typed);
	const isFiltered = hidesExit && /\| (?:grep|rg) /.test(typed);
	const exitFailed = !!item.failed && !(isFiltered && exit === "1" && tellingLines(output, true, 1).length === 0);
	const failed = exitFailed || (hidesExit && reportsFailure(output));
	const failure = exitFailed ? `failed${exit ? `, exit ${exit}` : ""}` : "output reports errors";
	const line = shortLine(typed.replace(`cd ${cwd} && `, ""), 240);
	return {
		command: checks.length > 0 ? line.replace(TRIMS_OUTPUT, "") : line,
		steps: steps.map(({ name }) => name),
		checks,
		failed,
		verdict: failed ? failure : isFiltered ? "no errors in filtered output" : "ok",
		lines: tellingLines(output, failed, 4),
	};
}
