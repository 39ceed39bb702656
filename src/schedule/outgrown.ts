/** Whether a draft still replaces enough of the context. */
import { messagesBytes } from "../providers/bytes.ts";
import { shareBefore, splitAt } from "../session/cut.ts";
import { type AgentMessage, conversationOf } from "../session/messages.ts";
import type { Measured } from "./moment.ts";

/** About the size of a checkpoint. A newer cut that frees less than this is not worth a second summary either. */
const CHECKPOINT_TOKENS = 3000;
/** Pi retries an overflow only once, and the provider's limit may lie anywhere below the size that it refused. */
const OVERFLOW_SHARE = 0.6;
/** The rest of a byte limit is for the system prompt, the tools and the checkpoint. */
const BYTES_SHARE = 0.8;

/** True if so much came after the draft's cut that the context would still be too large, and a newer cut would help. */
export function keepsTooMuch(cut: string, moment: Measured, wasRefused: boolean): boolean {
	const { tokens, incomingTokens, context, limits, byteLimit = Infinity } = moment;
	const kept = (): AgentMessage[] => conversationOf(splitAt(context(), cut).kept).map(({ message }) => message);
	if (byteLimit < Infinity && messagesBytes(kept()) > byteLimit * BYTES_SHARE) return true;

	const leftBy = (firstKept: string): number =>
		tokens - (tokens - incomingTokens) * shareBefore(context(), firstKept, moment.tokensOf);
	const limit = Math.min(limits.full, wasRefused ? Math.min(tokens, limits.window) * OVERFLOW_SHARE : Infinity);
	// The usual case, which spares the waiting agent a weighing of every message.
	if (tokens + CHECKPOINT_TOKENS < limit) return false;
	const left = leftBy(cut);
	return left + CHECKPOINT_TOKENS >= limit && left - leftBy(moment.cut() ?? cut) > CHECKPOINT_TOKENS;
}
