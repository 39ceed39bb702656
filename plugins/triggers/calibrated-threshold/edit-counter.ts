/**
 * Counts edits in the lines of a session file. Parsing gigabytes as JSON would take too long, so it looks for keys in
 * the bytes: inside a JSON string every quote is escaped, and text can never pass for a key.
 */

import { modelName } from "../../../src/kit/index.ts";
import { BAND_TOKENS, MOST_BANDS } from "./rule.ts";
import type { Caller, Journal } from "./store.ts";

export const NEWLINE = 10;
/** An entry's time and its message's role lie within this many bytes of the line's start. */
const HEAD_BYTES = 200;
/** A tool's name follows its call's id, which some providers make hundreds of bytes long. */
const RESULT_HEAD_BYTES = 1024;
/** The model's name stands just before the usage. */
const AROUND_USAGE_BYTES = 400;

const EDIT_RESULT = Buffer.from('toolName":"edit"');
const USAGE = Buffer.from('"usage":{');
const IS_ERROR = Buffer.from('"isError":');
const ROLE = /"role":"(\w+)"/;
const TIME = /"timestamp":"([^"]+)"/;
const MISMATCH = /"text":"Could not find (?:the exact text|edits\[)/;
const MODEL = /"api":"[^"]+","provider":"([^"\\]+)","model":"([^"\\]+)"/;
const INPUTS = [/"input":(\d+)/, /"cacheRead":(\d+)/, /"cacheWrite":(\d+)/];

/** The first role in a line is its message's own; a subagent's messages may follow inside a tool's details. */
export function isReply(bytes: Buffer, start = 0, end = bytes.length): boolean {
	return ROLE.exec(bytes.toString("latin1", start, Math.min(end, start + HEAD_BYTES)))?.[1] === "assistant";
}

function callerOf(reply: Buffer): Caller | undefined {
	const at = reply.lastIndexOf(USAGE);
	if (at < 0) return undefined;
	const [, provider, id] = MODEL.exec(reply.toString("utf8", Math.max(0, at - AROUND_USAGE_BYTES), at)) ?? [];
	const usage = reply.toString("latin1", at, at + HEAD_BYTES);
	const tokens = INPUTS.reduce((total, pattern) => total + Number(pattern.exec(usage)?.[1] ?? 0), 0);
	const band = Math.floor(tokens / BAND_TOKENS);
	return provider && id && tokens > 0 && band < MOST_BANDS ? { model: modelName({ provider, id }), band } : undefined;
}

/** Moves `journal.caller` to the last reply among the whole lines from `from` to `to`, if there is one. */
function noteLastReply(journal: Journal, lines: Buffer, from: number, to: number): void {
	for (let end = to - 1; end > from; ) {
		const start = lines.lastIndexOf(NEWLINE, end - 1) + 1;
		if (isReply(lines, start, end)) {
			journal.caller = callerOf(lines.subarray(start, end));
			return;
		}
		end = start - 1;
	}
}

function countResult(journal: Journal, line: Buffer, nameAt: number): void {
	const { caller, forkedAt, counts } = journal;
	const head = line.toString("latin1", 0, nameAt + HEAD_BYTES);
	if (!caller || ROLE.exec(head)?.[1] !== "toolResult" || head.indexOf('toolName":') !== nameAt) return;
	// A fork begins with a copy of its parent's history, which keeps its older times.
	if (forkedAt && (TIME.exec(head)?.[1] ?? "") <= forkedAt) return;
	const flagAt = line.lastIndexOf(IS_ERROR);
	if (flagAt < 0) return;
	const isError = line[flagAt + IS_ERROR.length] === "t".charCodeAt(0);
	let count = counts.find(({ model, band }) => model === caller.model && band === caller.band);
	if (!count) {
		count = { ...caller, edits: 0, failed: 0 };
		counts.push(count);
	}
	count.edits++;
	if (isError && MISMATCH.test(head)) count.failed++;
}

/** Adds the edits in `lines`, which ends with a line break, to the journal's counts. */
export function countEdits(journal: Journal, lines: Buffer): void {
	let done = 0;
	for (let at = lines.indexOf(EDIT_RESULT); at >= 0; at = lines.indexOf(EDIT_RESULT, done)) {
		const start = lines.lastIndexOf(NEWLINE, at) + 1;
		const end = lines.indexOf(NEWLINE, at) + 1;
		noteLastReply(journal, lines, done, start);
		if (at - start < RESULT_HEAD_BYTES) countResult(journal, lines.subarray(start, end), at - start);
		// A reply can have the key among a call's arguments.
		if (isReply(lines, start, end)) noteLastReply(journal, lines, start, end);
		done = end;
	}
	noteLastReply(journal, lines, done, lines.length);
}
