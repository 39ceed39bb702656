/** What `edit`, `redo`, `undo` and `handoff` share. They only append to the session, and keep every later turn. */
import type { CompactionEntry, ExtensionCommandContext } from "@earendil-works/pi-coding-agent";
import { piSummary } from "../../kit/pi-summary.ts";
import { interruptibly } from "../../pi/interrupt.ts";
import { ProgressLine } from "../../pi/notices.ts";
import type { Checkpoint } from "../../pipeline/data.ts";
import type { Environment } from "../../pipeline/job.ts";
import type { LastResort } from "../../pipeline/pipeline.ts";
import type { Trigger } from "../../pipeline/run.ts";
import { handoffOf, type Standing, standingCheckpoints } from "../../session/checkpoints.ts";
import type { SessionView } from "../../session/view.ts";
import type { Runtime } from "../runtime.ts";

export function latestCheckpoint({ sessionManager }: ExtensionCommandContext): Standing {
	const latest = standingCheckpoints(sessionManager.getBranch()).at(-1);
	if (!latest) throw new Error("This session has no checkpoint yet. /compact writes one.");
	return latest;
}

export function requireIdle(ctx: ExtensionCommandContext): void {
	if (!ctx.isIdle()) throw new Error("The agent is working. Wait for it, or stop it with Escape.");
}

export function requireUnchanged(latest: Standing, ctx: ExtensionCommandContext): void {
	if (latestCheckpoint(ctx).entry.id !== latest.entry.id) throw new Error("The session was compacted meanwhile.");
}

/** Refuses the checkpoint that a handoff began this session with, and any edit of it. */
export function requireOwn({ firstKeptEntryId }: CompactionEntry, { sessionManager }: ExtensionCommandContext): void {
	if (!handoffOf(sessionManager.getEntry(firstKeptEntryId))) return;
	throw new Error(
		"This checkpoint came with a handoff, and its messages are in the earlier session. Edit it, or /resume that one.",
	);
}

/** Runs the pipeline on the session as `show` presents it, and stores nothing. Nothing if the user cancels. */
export function writeCheckpoint(
	runtime: Runtime,
	ctx: ExtensionCommandContext,
	{ instructions, ...wanted }: Omit<Trigger, "reason" | "signal">,
	show: (live: SessionView) => SessionView,
): Promise<Checkpoint | undefined> {
	const connection = runtime.requireConnection();
	const { pipeline } = connection;
	const byPi: LastResort = async (run) => {
		const { model, thinkingLevel } = run.session;
		return model && pipeline.composition.onFailure === "pi" ? piSummary(run, { model, thinkingLevel }) : undefined;
	};
	return interruptibly(ctx, async (signal) => {
		const line = new ProgressLine(ctx);
		const environment = (): Environment => {
			const live = runtime.compactor.environment(connection, ctx, signal, line);
			return { ...live, session: show(live.session) };
		};
		try {
			const trigger: Trigger = { ...wanted, reason: "manual", instructions: instructions || undefined, signal };
			const drafted = await pipeline.draft(trigger, environment(), byPi);
			await ctx.waitForIdle();
			const checkpoint = await pipeline.finish(drafted, environment());
			if (checkpoint.firstKeptEntryId === wanted.firstKeptEntryId) return checkpoint;
			throw new Error("A plugin moved the cut, which would lose later turns.");
		} finally {
			line.clear();
		}
	});
}
