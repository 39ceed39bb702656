import { oneLine } from "./plain-text.ts";

/** Aligns the cells of each row, which lose their line breaks. Columns whose index is listed align to the right. */
export function table(rows: readonly (readonly string[])[], rightAligned: readonly number[] = []): string {
	const cells = rows.map((row) => row.map(oneLine));
	const widths = (cells[0] ?? []).map((_, column) =>
		cells.reduce((most, row) => Math.max(most, row[column]?.length ?? 0), 0),
	);
	const pad = (cell: string, column: number): string =>
		rightAligned.includes(column) ? cell.padStart(widths[column] ?? 0) : cell.padEnd(widths[column] ?? 0);
	return cells.map((row) => `  ${row.map(pad).join("  ")}`.trimEnd()).join("\n");
}
