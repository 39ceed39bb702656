/** Where the agent would wait, and whether a draft still replaces enough of the context. */
import type { Drafted } from "../pipeline/pipeline.ts";
import type { Run } from "../pipeline/run.ts";
import { byteLimitOf, messagesBytes } from "../providers/bytes.ts";
import { findCut, piCompaction, splitAt } from "../session/cut.ts";
import { conversationOf } from "../session/messages.ts";
import { contextTokens } from "../session/size.ts";
import { changeSince } from "../session/view.ts";
import type { Settings } from "../settings/schema.ts";
import { piThreshold, shareBefore, tokenBound } from "./gauge.ts";

/** About the size of a checkpoint. A newer cut that frees less than this is not worth a second summary either. */
const CHECKPOINT_TOKENS = 3000;
/** Pi retries an overflow only once, and the provider's limit may lie anywhere below the size that it refused. */
const OVERFLOW_SHARE = 0.6;
/** The rest of a byte limit is for the system prompt, the tools and the checkpoint. */
const BYTES_SHARE = 0.8;

/** The size at which the agent waits for a compaction: our bound or Pi's threshold. */
export function waitingPoint(settings: Settings, window: number | undefined, reserveTokens: number): number {
	return Math.min(tokenBound(settings, window), piThreshold(window, reserveTokens));
}

/** True if so much came after the draft's cut that the context would still be too large, and a newer cut would help. */
export function keepsTooMuch({ mark, outputs }: Drafted, run: Run): boolean {
	const { session, settings, trigger } = run;
	// The cut of a stale draft may have left the context.
	if (changeSince(mark, session)) return false;
	const { context, model } = session;
	const cut = outputs.span.firstKeptEntryId;
	const kept = conversationOf(splitAt(context, cut).kept).map(({ message }) => message);
	const byteLimit = byteLimitOf(run);
	if (byteLimit !== undefined && messagesBytes(kept) > byteLimit * BYTES_SHARE) return true;

	const { reserveTokens, keepRecentTokens } = piCompaction(session);
	const tokens = contextTokens(context);
	const leftBy = (firstKeptEntryId: string): number => tokens * (1 - shareBefore(context, firstKeptEntryId));
	const refused = trigger.reason === "overflow" ? Math.min(tokens, model?.contextWindow || Infinity) : Infinity;
	const limit = Math.min(waitingPoint(settings, model?.contextWindow, reserveTokens), refused * OVERFLOW_SHARE);
	const leftByNewer = leftBy(findCut(context, keepRecentTokens) ?? cut);
	return leftBy(cut) + CHECKPOINT_TOKENS >= limit && leftBy(cut) - leftByNewer > CHECKPOINT_TOKENS;
}
