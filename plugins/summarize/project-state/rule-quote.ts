/** How a message is quoted as a rule: whole, but for a pasted log. */
import type { UserMessage } from "../../../src/kit/index.ts";

/** A stack frame, or a line that starts with a time or a log level. */
const LOG_LINE =
	/^(?:[ \t]{1,16}(?:at .{0,400}:\d+|File ")|\[?(?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d|\[?(?:TRACE|DEBUG|INFO|WARN|ERROR)\b)/;
const LEAST_LOG_LINES = 3;
/** A few rules can be as alike as the lines of a log. */
const LEAST_ALIKE_LINES = 30;

/** Lines that differ only in their numbers are a log too, unless they are the items of a list. */
function looksLogged(line: string, neighbours: readonly (string | undefined)[]): boolean {
	const shapeOf = (text = ""): string => text.replace(/\d+/g, "0");
	const isCounted = !/^\s*(?:[-*+]|\d+[.)]) /.test(line) && /\d/.test(line);
	return LOG_LINE.test(line) || (isCounted && neighbours.some((other) => shapeOf(other) === shapeOf(line)));
}

export function ruleQuote(message: UserMessage, gap: (length: number) => string): string {
	const lines = message.text.split("\n");
	const runs: { isLog: boolean; lines: string[] }[] = [];
	for (const [at, line] of lines.entries()) {
		const isLog = looksLogged(line, [lines[at - 1], lines[at + 1]]);
		if (runs.at(-1)?.isLog !== isLog) runs.push({ isLog, lines: [] });
		runs.at(-1)?.lines.push(line);
	}
	const parts = runs.map(({ isLog, lines: own }) => {
		const least = own.every((line) => LOG_LINE.test(line)) ? LEAST_LOG_LINES : LEAST_ALIKE_LINES;
		return isLog && own.length >= least ? gap(own.join("\n").length) : own.join("\n");
	});
	return parts.join("\n");
}
