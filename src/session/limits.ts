/** The sizes at which a session is compacted, and how much of it stays. */

import type { Settings } from "../settings/schema.ts";
import { piCompaction } from "./cut.ts";
import type { SessionView } from "./view.ts";

/** What a window must have beside the kept messages, for the system prompt, the checkpoint and some turns. */
const WORKING_TOKENS = 30_000;
const KEPT_SHARE = 0.25;
/** Pi holds back the last 4,096 tokens of a window, and replies need room before that. */
const FULL_SHARE = 0.7;

/** With fewer tokens free than this, or than a quarter of a small window, hardly one more turn fits. */
const TURN_TOKENS = 8192;

/** In tokens; `Infinity` where the model states no window. */
export interface Limits {
	readonly window: number;
	/** Where Pi compacts by itself. */
	readonly piThreshold: number;
	/** Where the user's settings ask for a compaction, and which of them does. */
	readonly bound: number;
	readonly boundKind: Settings["thresholdMode"] | "small-window";
	/** The first of the two, at which the agent has to wait. */
	readonly full: number;
	readonly keepRecentTokens: number;
	/** Pi's fixed sizes would fill the window: it keeps 20,000 tokens, even of 16,000. The sizes here are scaled to it. */
	readonly isSmall: boolean;
}

/** The limits for a session's model under the given settings. */
export function limitsOf(session: Pick<SessionView, "piSettings" | "model">, settings: Settings): Limits {
	const window = session.model?.contextWindow || Infinity;
	const { keepRecentTokens, reserveTokens } = piCompaction(session);
	const isSmall = window - keepRecentTokens < WORKING_TOKENS && keepRecentTokens > window * KEPT_SHARE;
	const piThreshold = Math.max(0, window - reserveTokens);
	const { thresholdMode, thresholdPercent, hardLimitTokens: hard } = settings;
	const percent = Math.floor((window * thresholdPercent) / 100);
	const asked = { percent, hard, hybrid: Math.min(percent, hard) }[thresholdMode];
	// Pi's threshold does nothing until there is more than Pi would keep, so this stands in for it.
	const bound = isSmall ? Math.min(asked, Math.max(Math.floor(window * FULL_SHARE), piThreshold)) : asked;
	return {
		window,
		piThreshold,
		bound,
		boundKind: bound < asked ? "small-window" : thresholdMode,
		full: isSmall ? bound : Math.min(bound, piThreshold),
		keepRecentTokens: isSmall ? Math.floor(window * KEPT_SHARE) : keepRecentTokens,
		isSmall,
	};
}

/** Whether hardly one more turn fits. */
export function isNearlyFull(tokens: number, window: number): boolean {
	return window > 0 && window - tokens < Math.min(TURN_TOKENS, window / 4);
}
