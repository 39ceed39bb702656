/** From failed edits by context size to a threshold. */

export const BAND_TOKENS = 50_000;
/** Ten million tokens. A larger count is damage. */
export const MOST_BANDS = 200;
/** A model's usual failure rate is the one below this size. */
export const BASELINE_TOKENS = 100_000;
export const BASELINE_EDITS = 60;
export const BAND_EDITS = 40;
export const RISE_FACTOR = 1.5;
export const RISE_POINTS = 3;
const BASELINE_BANDS = BASELINE_TOKENS / BAND_TOKENS;

export interface Tally {
	readonly edits: number;
	readonly failed: number;
}

/** One model's tallies. The one at index `n` is for contexts from `n * BAND_TOKENS`. */
export type Bands = readonly Tally[];

export const NO_EDITS: Tally = { edits: 0, failed: 0 };

export function sum(a: Tally, b: Tally): Tally {
	return { edits: a.edits + b.edits, failed: a.failed + b.failed };
}

/** The rates are cross-multiplied, so that no rounding decides a case on the line. */
function isRaised({ edits, failed }: Tally, baseline: Tally): boolean {
	const rate = failed * baseline.edits;
	const usual = baseline.failed * edits;
	return (
		edits >= BAND_EDITS && rate >= usual * RISE_FACTOR && (rate - usual) * 100 >= RISE_POINTS * edits * baseline.edits
	);
}

/** `tokens` is the start of the first band that is raised over the baseline, as is the band after it. */
export function findThreshold(bands: Bands): { readonly baseline: Tally; readonly tokens?: number } {
	const baseline = bands.slice(0, BASELINE_BANDS).reduce(sum, NO_EDITS);
	if (baseline.edits < BASELINE_EDITS) return { baseline };
	const first = bands.findIndex(
		(band, index) =>
			index >= BASELINE_BANDS && isRaised(band, baseline) && isRaised(bands[index + 1] ?? NO_EDITS, baseline),
	);
	return first < 0 ? { baseline } : { baseline, tokens: first * BAND_TOKENS };
}
