/** The little of Markdown that checkpoints depend on: which lines are inside a code fence. */

const FENCE = /^[ \t]{0,12}(?:[-*+] |\d{1,3}[.)] )?(`{3,}(?!.*`)|~{3,})(.*)$/;

export interface Line {
	readonly text: string;
	/** True for the fence marks too. */
	readonly fenced: boolean;
}

/** Splits a text into lines. `unclosed` holds the marks of a fence that is still open at the end. */
export function scanLines(text: string): { lines: Line[]; unclosed: string | undefined } {
	let open: string | undefined;
	const lines = text.split(/\r?\n/).map((line) => {
		const [, marks, rest = ""] = FENCE.exec(line.slice(0, 300)) ?? [];
		const fenced = open !== undefined || marks !== undefined;
		if (open === undefined) open = marks;
		else if (marks?.startsWith(open) && !rest.trim() && /^\s*[`~]/.test(line)) open = undefined;
		return { text: line, fenced };
	});
	return { lines, unclosed: open };
}
