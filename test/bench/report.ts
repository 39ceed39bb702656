/** What a part of the benchmark reports, and its Markdown. */

export interface Target {
	what: string;
	measured: string;
	limit: string;
	met: boolean;
}

export interface Table {
	caption?: string;
	/** Each key is a column's heading. */
	rows: Record<string, string | number>[];
}

export interface Report {
	tables: Table[];
	targets: Target[];
	/** SVG for docs/context-size.svg. */
	chart?: string;
}

export function figure(value: number, digits = 0): string {
	if (!Number.isFinite(value)) return "–";
	return value.toLocaleString("en-US", {
		minimumFractionDigits: digits,
		maximumFractionDigits: digits,
		signDisplay: "negative",
	});
}

export const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);
export const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1] ?? Number.NaN;

/** A figure that could not be measured is NaN, which misses either kind of target. */
export function atMost(what: string, value: number, limit: number, unit = "", digits = 2): Target {
	return { what, measured: figure(value, digits) + unit, limit: `at most ${limit}${unit}`, met: value <= limit };
}

export function atLeast(what: string, value: number, limit: number, unit = "", digits = 2): Target {
	return { what, measured: figure(value, digits) + unit, limit: `at least ${limit}${unit}`, met: value >= limit };
}

function tableText({ caption, rows }: Table): string {
	const headings = Object.keys(rows[0]);
	const cellOf = (value: string | number) => (typeof value === "number" ? figure(value) : value.replaceAll("|", "\\|"));
	const cells = [headings, ...rows.map((row) => headings.map((heading) => cellOf(row[heading])))];
	const widths = headings.map((_, column) => Math.max(3, ...cells.map((row) => row[column].length)));
	const pad = (cell: string, column: number) => cell[column ? "padStart" : "padEnd"](widths[column]);
	const rule = widths.map((width, column) => "-".repeat(width - 1) + (column ? ":" : "-"));
	const lines = cells.toSpliced(1, 0, rule).map((row) => `| ${row.map(pad).join(" | ")} |`);
	return [...(caption ? [caption, ""] : []), ...lines].join("\n");
}

export function markdown({ tables, targets }: Report): string {
	const rows = targets.map(({ what, measured, limit, met }) => ({
		Target: what,
		Measured: measured,
		Limit: limit,
		Result: met ? "met" : "**missed**",
	}));
	return [...tables, ...(rows.length > 0 ? [{ rows }] : [])].map(tableText).join("\n\n");
}

/** For the manual, which lists only the targets that are missed. */
export function briefMarkdown({ tables, targets }: Report): string {
	const missed = targets.filter(({ met }) => !met);
	const lines = missed.map(
		({ what, measured, limit }) => `- **Missed:** ${what} is ${measured}; the target is ${limit}.`,
	);
	const count = targets.length > 0 ? `Targets met: ${targets.length - missed.length} of ${targets.length}.` : "";
	return [...tables.map(tableText), count, lines.join("\n")].filter(Boolean).join("\n\n");
}
