/** What `/smart-compaction calibration` shows. */

import { fitLines, formatCount, oneLine } from "../../../src/index.ts";
import type { Calibration } from "./calibration.ts";
import {
	BAND_EDITS,
	BAND_TOKENS,
	BASELINE_EDITS,
	BASELINE_TOKENS,
	type Bands,
	findThreshold,
	NO_EDITS,
	RISE_FACTOR,
	RISE_POINTS,
	type Tally,
} from "./rule.ts";

const OTHER_MODELS_CHARS = 1500;
const BELOW = `below ${formatCount(BASELINE_TOKENS)}`;

function rate({ edits, failed }: Tally = NO_EDITS): string {
	return `${((100 * failed) / edits).toFixed(1)}%`;
}

function bandLines(bands: Bands): string[] {
	return bands.flatMap((band, index) => {
		const range = `${formatCount(index * BAND_TOKENS)}–${formatCount((index + 1) * BAND_TOKENS)}`;
		return band.edits > 0 ? [`  ${range.padEnd(10)} ${rate(band).padStart(6)}  ${band.failed} of ${band.edits}`] : [];
	});
}

function verdict(bands: Bands, piThreshold: number): string {
	const { baseline, tokens } = findThreshold(bands);
	if (baseline.edits < BASELINE_EDITS) {
		return `No threshold: too little data, ${baseline.edits} of the ${BASELINE_EDITS} edits needed ${BELOW} tokens.`;
	}
	if (tokens === undefined) {
		const rise = `${RISE_FACTOR} times and ${RISE_POINTS} points over the ${rate(baseline)} ${BELOW}`;
		return `No threshold: no two bands in a row, of ${BAND_EDITS} edits each, are ${rise}.`;
	}
	const [first, next] = bands.slice(tokens / BAND_TOKENS);
	const reason = `failed edits rise from ${rate(baseline)} ${BELOW} to ${rate(first)} at ${formatCount(tokens)}, and ${rate(next)} in the next band`;
	return tokens < piThreshold
		? `Threshold: ${formatCount(tokens)} tokens, because ${reason}.`
		: `No threshold: ${reason}, but Pi's own comes first, at ${formatCount(piThreshold)} tokens.`;
}

export function calibrationReport(calibration: Calibration, model: string, piThreshold: number): string {
	const { models, sessions, path, problem } = calibration;
	const bands = models.get(model) ?? [];
	const others = [...models]
		.filter(([name]) => name !== model)
		.map(([name, own]) => {
			const { tokens } = findThreshold(own);
			return `  ${oneLine(name)}: ${tokens ? `${formatCount(tokens)} tokens` : "no threshold"}`;
		});
	return [
		`Failed edits of ${model || "the model"} by context size (sessions read: ${sessions})`,
		...bandLines(bands),
		verdict(bands, piThreshold),
		...(others.length > 0 ? ["Other models:", fitLines(others.sort(), OTHER_MODELS_CHARS)] : []),
		`Counts: ${path}`,
		...(problem ? [problem] : []),
	].join("\n");
}
