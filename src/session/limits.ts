/** Pi's sizes are fixed, and its defaults would fill a small window: it keeps 20,000 tokens, even of 16,000. */
import { piCompaction } from "./cut.ts";
import type { SessionView } from "./view.ts";

/** What a window must have beside the kept messages, for the system prompt, the checkpoint and some turns. */
const WORKING_TOKENS = 30_000;
const KEPT_SHARE = 0.25;
/** Pi holds back the last 4,096 tokens of a window, and replies need room before that. */
const FULL_SHARE = 0.7;

export interface SmallWindow {
	readonly keepRecentTokens: number;
	/** Stands in for Pi's threshold, which does nothing until there is more than Pi would keep. */
	readonly bound: number;
}

/** The sizes to use in place of Pi's; nothing if Pi's leave room to work. */
export function smallWindow(session: Pick<SessionView, "piSettings" | "model">): SmallWindow | undefined {
	const window = session.model?.contextWindow;
	if (!window) return undefined;
	const { keepRecentTokens, reserveTokens } = piCompaction(session);
	if (window - keepRecentTokens >= WORKING_TOKENS || keepRecentTokens <= window * KEPT_SHARE) return undefined;
	return {
		keepRecentTokens: Math.floor(window * KEPT_SHARE),
		bound: Math.max(Math.floor(window * FULL_SHARE), window - reserveTokens),
	};
}
