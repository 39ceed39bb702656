/** The little of Markdown that checkpoints depend on: which lines are inside a code fence. */

const FENCE = /^([ \t]{0,12}(?:[-*+] |\d{1,3}[.)] )?)(```+|~~~+)(.*)$/s;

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

function fenceOpenedBy(line: string): Fence | undefined {
	const [, lead = "", marks, rest = ""] = FENCE.exec(line) ?? [];
	if (!marks || (marks.startsWith("`") && rest.includes("`"))) return undefined;
	return { marks, column: columnAfter(lead), isNested: !/^ {0,3}$/.test(lead) };
}

function columnAfter(lead: string): number {
	return lead.replaceAll("\t", "    ").length;
}

function closes(line: string, open: Fence): boolean {
	const [, lead = "", marks = "", rest = ""] = FENCE.exec(line) ?? [];
	return marks.startsWith(open.marks) && !/[^ \t]/.test(lead + rest) && columnAfter(lead) < open.column + 4;
}

/** Splits a text into lines. `unclosed` is the line that would close a fence that is still open at the end. */
export function scanLines(text: string): { lines: Line[]; unclosed: string | undefined } {
	let open: Fence | undefined;
	const lines = text.split(/\r?\n/).map((line) => {
		if (open?.isNested && /^ ?[^ \t]/.test(line)) open = undefined;
		const wasOpen = open !== undefined;
		if (!open) open = fenceOpenedBy(line);
		else if (closes(line, open)) open = undefined;
		return { text: line, fenced: wasOpen || open !== undefined };
	});
	return { lines, unclosed: open && " ".repeat(open.column) + open.marks };
}
