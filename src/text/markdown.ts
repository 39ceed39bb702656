/** The little of Markdown that checkpoints depend on: which lines are inside a code fence. */
import { escapeTags, plainText } from "./plain-text.ts";

const HEADING = /^( {0,3})(#{1,6})\s(.*)$/s;
const FENCE = /^([ \t]{0,12}(?:[-*+] |\d{1,3}[.)] )?)(```+|~~~+)(.*)$/s;
const LIST_ITEM = /^ ?(?:[-*+]|\d{1,3}[.)]) /;

/** @inline */
export interface Line {
	readonly text: string;
	/** True for the fence marks too. */
	readonly fenced: boolean;
}

interface Fence {
	readonly marks: string;
	readonly column: number;
	/** It stands in a list item or an indented block, and ends with that at the latest. */
	readonly isNested: boolean;
}

function fenceOpenedBy(line: string, isInList: boolean): Fence | undefined {
	const [, lead = "", marks, rest = ""] = FENCE.exec(line) ?? [];
	if (!marks || (marks.startsWith("`") && rest.includes("`"))) return undefined;
	return { marks, column: columnAfter(lead), isNested: !/^ {0,3}$/.test(lead) || (isInList && lead.length > 1) };
}

function columnAfter(lead: string): number {
	return lead.replaceAll("\t", "    ").length;
}

function closes(line: string, open: Fence): boolean {
	const [, lead = "", marks = "", rest = ""] = FENCE.exec(line) ?? [];
	return (
		marks.startsWith(open.marks) &&
		!/[^ \t]/.test(lead + rest) &&
		columnAfter(lead) < (open.isNested ? open.column : 0) + 4
	);
}

function leaves(line: string, open: Fence): boolean {
	const indent = /^( {0,3})[^ \t]/.exec(line)?.[1];
	return open.isNested && indent !== undefined && indent.length < open.column;
}

/**
 * Splits a text into lines. `unclosed` is the line that would close a fence that is still open at the end.
 * Unless `strict`, code may lose its indentation in a fence below a list item, as it does in some models' answers.
 */
export function scanLines(text: string, { strict = false } = {}): { lines: Line[]; unclosed: string | undefined } {
	let open: Fence | undefined;
	let isInList = false;
	const lines = text.split(/\r?\n/).map((line) => {
		if (open && leaves(line, open)) open = undefined;
		if (strict && !open && /^ ?[^ \t]/.test(line)) isInList = LIST_ITEM.test(line);
		const wasOpen = open !== undefined;
		if (!open) open = fenceOpenedBy(line, isInList);
		else if (closes(line, open)) open = undefined;
		return { text: line, fenced: wasOpen || open !== undefined };
	});
	return { lines, unclosed: open && " ".repeat(open.column) + open.marks };
}

/**
 * Text that can neither leave its place in a checkpoint nor pass for another part: no frame tags, no open fence, and no
 * heading that `isForged`, which is otherwise any of a section's own level or above.
 */
export function contain(text: string, isForged = (level: number, _title: string): boolean => level <= 2): string {
	const { lines, unclosed } = scanLines(escapeTags(plainText(text)).trim(), { strict: true });
	const safe = lines.map(({ text: line, fenced }) => {
		const [, indent, marks = "", title = ""] = (!fenced && HEADING.exec(line)) || [];
		return marks && isForged(marks.length, title) ? `${indent}\\${line.trimStart()}` : line;
	});
	return [...safe, ...(unclosed ? [unclosed] : [])].join("\n");
}
