/** `/smart-compaction undo`. It only appends to the session, and keeps every later turn. */
import {
	buildSessionProjection,
	type ExtensionCommandContext,
	type SessionEntry,
} from "@earendil-works/pi-coding-agent";
import { replaceCheckpoint } from "../../pi/replace-checkpoint.ts";
import { storedDetails } from "../../pipeline/record.ts";
import { standingCheckpoints, uncompactedSince } from "../../session/checkpoints.ts";
import { isNearlyFull } from "../../session/limits.ts";
import { estimatedTokens } from "../../session/size.ts";
import { formatCount } from "../../text/format.ts";
import type { Runtime } from "../runtime.ts";
import { latestCheckpoint, requireIdle } from "./revise.ts";

/** Pi has no context without a summary once it has had one. The tag keeps it out of the next checkpoint. */
const NOTHING_SUMMARIZED = '<recorded id="undo">\nNothing is summarized: the whole conversation follows.\n</recorded>';

function tokensOf(branch: SessionEntry[]): number {
	return estimatedTokens(buildSessionProjection(branch).messages);
}

export async function undo(runtime: Runtime, ctx: ExtensionCommandContext): Promise<string> {
	const latest = latestCheckpoint(ctx);
	requireIdle(ctx);
	const branch = ctx.sessionManager.getBranch();
	const earlier = standingCheckpoints(branch).at(-2)?.entry;
	const now = Math.max(tokensOf(branch), ctx.getContextUsage()?.tokens ?? 0);
	const isSameCut = earlier?.firstKeptEntryId === latest.entry.firstKeptEntryId;
	const { reason, tokensAfter = Infinity } = storedDetails(latest.entry)?.pipeline ?? {};
	// The size before the compaction may be the provider's count, which is higher than the estimate for dense text.
	const counted = isSameCut ? -Infinity : latest.entry.tokensBefore - tokensAfter;
	const then = now + Math.max(counted, tokensOf(uncompactedSince(branch, earlier)) - tokensOf(branch));
	const hasNewModel = branch.slice(branch.indexOf(latest.entry)).some(({ type }) => type === "model_change");
	const window = (runtime.connection?.scheduler.moment(ctx, "idle").model ?? ctx.model)?.contextWindow ?? 0;
	if ((reason === "overflow" && !hasNewModel) || (then > now && isNearlyFull(then, window))) {
		const sizes = `from ${formatCount(now)} to ${formatCount(then)} tokens, and the window is ${formatCount(window)}`;
		const cause = reason === "overflow" ? "the provider refused it as too large" : "it would not fit";
		throw new Error(`Not undone: ${cause}. The context would grow ${sizes}. Try edit or redo, or a larger model.`);
	}
	const whole = { summary: NOTHING_SUMMARIZED, firstKeptEntryId: branch[0]?.id ?? "", tokensBefore: now };
	await replaceCheckpoint(runtime.pi, ctx, "undo", earlier ?? whole);
	return isSameCut
		? "The earlier text of the checkpoint is back."
		: `Undone: ${formatCount(now)} → ${formatCount(then)} tokens.`;
}
