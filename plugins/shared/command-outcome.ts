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
	String.raw`^${WRAPPER}(?:\S{0,80}/)?(?:${TOOL}(?: |$)|${RUNNER} (?!(?:install|i|add|remove|ci|view|info|get|mod|exec)(?: |$))(?:\S+ ){0,4}?${TASK}s?(?:[:_-]\S*)?(?: |$))|^(?:(?:ba)?sh )?\S{0,80}?\b(?:run[-_])?${TASK}s?\.sh(?: |$)`,
);
const REPORTS_FAILURE =
	/\berror(?: TS\d|\[E\d|:)|^(?:npm (?:error|ERR!)|(?:--- )?FAIL|not ok |panic:|Traceback |E {2,})|\b[1-9]\d{0,5} (?:failed|failing|errors?\b)|\bfail [1-9]|BUILD FAIL|\*\*\* .{0,200}Error \d/;
const EXPLAINS =
	/\b(?:\w{0,30}Error|error|ERROR|fatal|FAIL(?:ED)?|failed|Exception|denied|not found|No such)\b|^\S{1,200}:\d+:\d+/;
const SUMS_UP = /\d (?:passed|passing|failed|failing|tests?|issues?|errors?)\b|\b(?:pass|fail) \d|^ok\s|test result:/;
const EXIT_LINE = /^(?:Command exited with code|\(exit code) (\d+)\)?$/;
const LINE_CHARS = 200;
/** Only the end of a long output is read. */
const READ_CHARS = 8000;

/** One run of a shell command. */
export interface CommandOutcome {
	/** The command on one line, without what only trims its output. */
	readonly command: string;
	/** The tests, builds and linters in it, each with the folder that the command changed to. */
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

function checksIn(command: string, cwd: string): string[] {
	let folder = "";
	// What follows `<<` is a document, and what is quoted is an argument: neither is a command.
	const steps = (command.split("<<")[0] ?? "").match(/(?:"[^"]*"|'[^']*'|[^;&|\n(])+/g) ?? [];
	return steps.flatMap((text) => {
		const step = oneLine(text).replace(/ [12]?>.*$/, "");
		if (step.startsWith("cd ")) folder = step.slice(3) === cwd ? "" : step.slice(3).replace(`${cwd}/`, "");
		return CHECK.test(step) ? [`${folder && `cd ${folder} && `}${step}`] : [];
	});
}

/** Nothing unless the item is the result of a shell command, the agent's or the user's. */
export function outcomeOf(item: Item, cwd: string): CommandOutcome | undefined {
	const whole = item.kind === "result" || item.kind === "shell" ? commandOf(item) : undefined;
	if (!whole) return undefined;
	const typed = head(whole, 2000);
	const checks = checksIn(typed, cwd);
	const output = tail(item.kind === "shell" ? item.text.replace(`$ ${whole}`, "") : item.text, READ_CHARS).trimEnd();
	// `npm test | tail` exits with 0 whatever the tests did.
	const hidesExit = checks.length > 0 && /[|;\n]/.test(typed);
	const reportsFailure = (): boolean =>
		plainText(output)
			.split("\n")
			.some((line) => REPORTS_FAILURE.test(line.trim()));
	const failed = !!item.failed || (hidesExit && reportsFailure());
	const exit = EXIT_LINE.exec(output.slice(output.lastIndexOf("\n") + 1))?.[1];
	const failure = item.failed ? `failed${exit ? `, exit ${exit}` : ""}` : "output reports errors";
	const command = shortLine(typed.replace(`cd ${cwd} && `, ""), 240).replace(
		/(?: 2>&1)?(?: \| (?:tail|head)[ n\d-]*)?$/,
		"",
	);
	return { command, checks, failed, verdict: failed ? failure : "ok", lines: tellingLines(output, failed, 4) };
}
