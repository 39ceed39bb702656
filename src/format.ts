/** Figures as the user reads them. */

/** `950`, `12.4k`, `1.2M`. */
export function formatCount(count: number): string {
	const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
	return compact.format(count).replace("K", "k");
}

/** `40 ms`, `3.2 s`. */
export function formatDuration(ms: number): string {
	return ms < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`;
}

/** `$0`, `$0.0042`, `$1.25`. */
export function formatCost(dollars: number): string {
	return dollars === 0 ? "$0" : `$${dollars.toFixed(dollars < 0.1 ? 4 : 2)}`;
}
