/** `/smart-compaction redo`. */
import { buildSessionProjection, type ExtensionCommandContext } from "@earendil-works/pi-coding-agent";
import { piSummary } from "../../kit/pi-summary.ts";
import { interruptibly } from "../../pi/interrupt.ts";
import { ProgressLine } from "../../pi/notices.ts";
import { type Replacement, replaceCheckpoint } from "../../pi/replace-checkpoint.ts";
import type { Environment } from "../../pipeline/job.ts";
import type { LastResort } from "../../pipeline/pipeline.ts";
import type { Trigger } from "../../pipeline/run.ts";
import { type Standing, uncompactedSince } from "../../session/checkpoints.ts";
import type { Runtime } from "../runtime.ts";
import { latestCheckpoint, requireIdle, requireUnchanged } from "./revise.ts";

/** Runs the pipeline on the session as it was before `latest`, with the same cut. */
async function rewrite(
	runtime: Runtime,
	ctx: ExtensionCommandContext,
	latest: Standing,
	{ instructions, signal }: Pick<Trigger, "instructions" | "signal">,
): Promise<Replacement> {
	const connection = runtime.requireConnection();
	const { pipeline } = connection;
	const { firstKeptEntryId, tokensBefore } = latest.entry;
	const line = new ProgressLine(ctx);
	const environment = (): Environment => {
		const live = runtime.compactor.environment(connection, ctx, signal, line);
		const branch = uncompactedSince(live.session.branch, latest.base);
		return {
			...live,
			session: { ...live.session, branch, context: buildSessionProjection(branch).entries, tokens: tokensBefore },
		};
	};
	const byPi: LastResort = async (run) => {
		const { model, thinkingLevel } = run.session;
		return model && pipeline.composition.onFailure === "pi" ? piSummary(run, { model, thinkingLevel }) : undefined;
	};
	try {
		const trigger: Trigger = { reason: "manual", firstKeptEntryId, instructions, signal, revises: true };
		const drafted = await pipeline.draft(trigger, environment(), byPi);
		await ctx.waitForIdle();
		const checkpoint = await pipeline.finish(drafted, environment());
		requireUnchanged(latest, ctx);
		if (checkpoint.firstKeptEntryId !== firstKeptEntryId)
			throw new Error("A plugin moved the cut, which would lose later turns.");
		return checkpoint;
	} finally {
		line.clear();
	}
}

export async function redo(runtime: Runtime, ctx: ExtensionCommandContext, instructions: string): Promise<string> {
	const latest = latestCheckpoint(ctx);
	requireIdle(ctx);
	const rewritten = await interruptibly(ctx, (signal) =>
		rewrite(runtime, ctx, latest, { instructions: instructions || undefined, signal }),
	);
	if (!rewritten) return "Cancelled. The checkpoint is unchanged.";
	await replaceCheckpoint(runtime.pi, ctx, "redo", rewritten);
	return "The checkpoint was written again. /smart-compaction undo brings back the old one.";
}
