/** `/smart-compaction undo`. It only appends to the session, and keeps every later turn. */
import type { ExtensionCommandContext } from "@earendil-works/pi-coding-agent";
import { replaceCheckpoint } from "../../pi/replace-checkpoint.ts";
import { storedDetails } from "../../pipeline/record.ts";
import { standingCheckpoints } from "../../session/checkpoints.ts";
import { isNearlyFull } from "../../session/limits.ts";
import { Meter } from "../../session/meter.ts";
import { formatCount } from "../../text/format.ts";
import type { Runtime } from "../runtime.ts";
import { latestCheckpoint, requireIdle, requireOwn } from "./revise.ts";

/** Pi has no context without a summary once it has had one. The tag keeps it out of the next checkpoint. */
const NOTHING_SUMMARIZED = '<recorded id="undo">\nNothing is summarized: the whole conversation follows.\n</recorded>';

export async function undo(runtime: Runtime, ctx: ExtensionCommandContext): Promise<string> {
	const latest = latestCheckpoint(ctx);
	requireIdle(ctx);
	const branch = ctx.sessionManager.getBranch();
	const earlier = standingCheckpoints(branch).at(-2)?.entry;
	if (!earlier) requireOwn(latest.entry, ctx);
	const moment = runtime.connection?.scheduler.moment(ctx, "idle");
	const now = moment?.tokens ?? Meter.of(branch).tokens;
	const isSameCut = earlier?.firstKeptEntryId === latest.entry.firstKeptEntryId;
	const { reason, tokensBefore = latest.entry.tokensBefore, tokensAfter } = storedDetails(latest.entry)?.pipeline ?? {};
	// What the compaction freed comes back. That is less than it replaced where an extension prunes requests.
	const left = tokensAfter ?? Meter.of(branch.slice(0, branch.indexOf(latest.entry) + 1)).tokens;
	const then = isSameCut ? now : now + tokensBefore - left;
	const hasNewModel = branch.slice(branch.indexOf(latest.entry)).some(({ type }) => type === "model_change");
	const window = (moment?.model ?? ctx.model)?.contextWindow ?? 0;
	if ((reason === "overflow" && !hasNewModel && !isSameCut) || (then > now && isNearlyFull(then, window))) {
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
