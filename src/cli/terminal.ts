/** All output passes through here, so that no terminal code in a session, a path or an error reaches the terminal. */
import { oneLine, plainText } from "../text/plain-text.ts";

/** What `JSON.stringify` leaves unescaped and a terminal may act on. */
const RAW_IN_JSON = /[\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;
const CLEAR_LINE = "\r\x1b[K";

let status = "";

function clearStatus(): void {
	if (status && process.stderr.isTTY) process.stderr.write(CLEAR_LINE);
	status = "";
}

/** A result, on stdout. */
export function print(text: string): void {
	clearStatus();
	process.stdout.write(`${plainText(text)}\n`);
}

/** A result as JSON, on stdout. It parses to the exact value, terminal codes included. */
export function printJson(value: unknown): void {
	const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
	print(JSON.stringify(value, null, 2).replace(RAW_IN_JSON, escaped));
}

/** A notice or an error, on stderr. */
export function tell(text: string): void {
	clearStatus();
	process.stderr.write(`${plainText(text)}\n`);
}

/** Progress, on stderr: one line that is redrawn on a terminal, and a line per change elsewhere. */
export function showProgress(text: string): void {
	const { isTTY, columns } = process.stderr;
	const line = isTTY ? oneLine(text).slice(0, (columns || 80) - 1) : oneLine(text).replace(/ · \d+ s$/, "");
	if (line !== status) process.stderr.write(isTTY ? CLEAR_LINE + line : `${line}\n`);
	status = line;
}
