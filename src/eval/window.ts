/** The window of the replayed session. */
import { SessionError } from "../library/errors.ts";
import { formatCount } from "../text/format.ts";

/** The oldest facts then pass through a summary of a summary three times. */
const USUAL_ROUNDS = 4;
const LEAST_ROUND_TOKENS = 2000;
/** The system prompt and a checkpoint. */
const OVERHEAD_TOKENS = 4000;

export interface Sizes {
	readonly sessionTokens: number;
	readonly modelWindow: number;
	readonly keepRecentTokens: number;
	readonly reserveTokens: number;
	readonly contextWindow?: number;
	readonly rounds?: number;
}

/** The one that was asked for, or else the one at which Pi alone compacts about `rounds` times. */
export function windowFor(sizes: Sizes): number {
	const { sessionTokens, modelWindow, keepRecentTokens, reserveTokens, contextWindow, rounds } = sizes;
	const older = sessionTokens - keepRecentTokens;
	if (older < LEAST_ROUND_TOKENS) {
		const cause = `less than ${formatCount(LEAST_ROUND_TOKENS)} tokens are older than the ${formatCount(keepRecentTokens)} that a compaction keeps`;
		throw new SessionError("nothing-to-compact", `Too little to compact: ${cause}. --keep-recent keeps less.`);
	}
	const fixed = keepRecentTokens + reserveTokens + OVERHEAD_TOKENS;
	const least = fixed + LEAST_ROUND_TOKENS;
	if (contextWindow && contextWindow > modelWindow) {
		throw new SessionError("input", `--context-window is larger than the model's ${formatCount(modelWindow)} tokens.`);
	}
	if ((contextWindow ?? modelWindow) < least) {
		const cause = `Pi needs ${formatCount(least)} tokens to keep ${formatCount(keepRecentTokens)} and reserve ${formatCount(reserveTokens)}`;
		throw new SessionError("input", `The window is too small: ${cause}. --keep-recent keeps less.`);
	}
	if (contextWindow) return contextWindow;
	// Half a round is left over, so that the count does not hang on the last few turns.
	const window = fixed + Math.ceil(older / ((rounds ?? USUAL_ROUNDS) + 0.5));
	const possible = Math.min(modelWindow, Math.max(least, window));
	if (rounds === undefined || possible === window) return possible;
	const why = window > possible ? "would not fit the model's window" : "would have next to nothing to compact";
	throw new SessionError("input", `With --rounds ${rounds}, a round ${why}.`);
}
