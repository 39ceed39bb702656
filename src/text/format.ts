/** Figures and errors as the user reads them. */

const UNITS = ["", "k", "M", "B", "T"];

/** `950`, `12.4k`, `1.2M`. The first `Intl.NumberFormat` of a process would hold up the agent for 10 ms. */
export function formatCount(count: number): string {
	const inUnit = (power: number): number => Math.round((count * 10) / 1000 ** power) / 10;
	let power = 0;
	while (power < UNITS.length - 1 && Math.abs(inUnit(power)) >= 1000) power++;
	return power === 0 ? `${Math.round(count)}` : `${inUnit(power)}${UNITS[power]}`;
}

/** `40 ms`, `3.2 s`. */
export function formatDuration(ms: number): string {
	return ms < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`;
}

/** `2026-10-14 07:02`, in UTC. */
export function formatTime(timestamp: number): string {
	return new Date(timestamp).toJSON()?.slice(0, 16).replace("T", " ") ?? "undated";
}

/** `$0`, `$0.0042`, `$1.25`. */
export function formatCost(dollars: number): string {
	return dollars === 0 ? "$0" : `$${dollars.toFixed(dollars < 0.1 ? 4 : 2)}`;
}

/** The message of anything thrown. */
export function messageOf(error: unknown): string {
	return error instanceof Error ? error.message : String(error);
}
