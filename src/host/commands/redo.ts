/** `/smart-compaction redo`. */
import type { ExtensionCommandContext } from "@earendil-works/pi-coding-agent";
import { replaceCheckpoint } from "../../pi/replace-checkpoint.ts";
import { uncompactedSince } from "../../session/checkpoints.ts";
import { contextIn } from "../../session/messages.ts";
import type { Runtime } from "../runtime.ts";
import { latestCheckpoint, requireIdle, requireOwn, requireUnchanged, writeCheckpoint } from "./revise.ts";

/** Runs the pipeline on the session as it was before the latest checkpoint, with the same cut. */
export async function redo(runtime: Runtime, ctx: ExtensionCommandContext, instructions: string): Promise<string> {
	const latest = latestCheckpoint(ctx);
	requireOwn(latest.entry, ctx);
	requireIdle(ctx);
	const { firstKeptEntryId, tokensBefore } = latest.entry;
	const rewritten = await writeCheckpoint(runtime, ctx, { firstKeptEntryId, instructions, revises: true }, (live) => {
		const branch = uncompactedSince(live.branch, latest.base);
		return { ...live, branch, context: contextIn(branch.toReversed()), tokens: tokensBefore };
	});
	if (!rewritten) return "Cancelled. The checkpoint is unchanged.";
	requireUnchanged(latest, ctx);
	await replaceCheckpoint(runtime.pi, ctx, "redo", rewritten);
	return "The checkpoint was written again. /smart-compaction undo brings back the old one.";
}
