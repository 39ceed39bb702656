/** `edit` and `redo`. They only append to the session, and keep every later turn. */
import {
	buildSessionProjection,
	type CompactionEntry,
	type ExtensionCommandContext,
} from "@earendil-works/pi-coding-agent";
import { piSummary } from "../../kit/pi-summary.ts";
import { interruptibly } from "../../pi/interrupt.ts";
import { ProgressLine } from "../../pi/notices.ts";
import { type Replacement, replaceCheckpoint } from "../../pi/replace-checkpoint.ts";
import type { Draft } from "../../pipeline/data.ts";
import type { Environment } from "../../pipeline/job.ts";
import type { StandIn } from "../../pipeline/pipeline.ts";
import { storedDetails } from "../../pipeline/record.ts";
import type { Trigger } from "../../pipeline/run.ts";
import { writtenText } from "../../pipeline/written-text.ts";
import { type Standing, standingCheckpoints, uncompactedSince } from "../../session/checkpoints.ts";
import { fieldsOf } from "../../text/fields.ts";
import { plainText } from "../../text/plain-text.ts";
import type { Runtime } from "../runtime.ts";

const EDITED_NOTE =
	"This checkpoint stands for the earlier conversation, and the user has corrected it. Work listed as done is closed: do not redo it.";

export function latestCheckpoint({ sessionManager }: ExtensionCommandContext): Standing {
	const latest = standingCheckpoints(sessionManager.getBranch()).at(-1);
	if (!latest) throw new Error("This session has no checkpoint yet. /compact writes one.");
	return latest;
}

export function requireIdle(ctx: ExtensionCommandContext): void {
	if (!ctx.isIdle()) throw new Error("The agent is working. Wait for it, or stop it with Escape.");
}

/** Runs the pipeline on the session as it was before `latest`, with the same cut. */
async function rewrite(
	runtime: Runtime,
	ctx: ExtensionCommandContext,
	latest: Standing,
	standIn: StandIn,
	{ instructions, signal }: Pick<Trigger, "instructions" | "signal"> = {},
): Promise<Replacement> {
	const connection = runtime.requireConnection();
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
	try {
		const drafted = await connection.pipeline.draft(
			{ reason: "manual", firstKeptEntryId, instructions, signal, revises: true },
			environment(),
			standIn,
		);
		await ctx.waitForIdle();
		const checkpoint = await connection.pipeline.finish(drafted, environment());
		if (latestCheckpoint(ctx).entry.id !== latest.entry.id) throw new Error("The session was compacted meanwhile.");
		if (checkpoint.firstKeptEntryId !== firstKeptEntryId)
			throw new Error("A plugin moved the cut, which would lose later turns.");
		return checkpoint;
	} finally {
		line.clear();
	}
}

/** What a model wrote in a checkpoint: its text, and the log of its part. */
function editableText(entry: CompactionEntry): string {
	const { text: log } = fieldsOf(storedDetails(entry)?.log);
	return plainText(writtenText(entry) + (log ? `\n\n<log>\n${log}\n</log>` : ""));
}

export async function edit(runtime: Runtime, ctx: ExtensionCommandContext): Promise<string> {
	const latest = latestCheckpoint(ctx);
	if (!ctx.hasUI) throw new Error("There is no editor in this mode. Use Pi's terminal or RPC.");
	requireIdle(ctx);
	// Before the user has typed what could not be saved.
	runtime.requireConnection();
	const before = editableText(latest.entry);
	const text = (await ctx.ui.editor("Edit the checkpoint", before))?.trim();
	if (text === undefined || text === before.trim()) return "The checkpoint is unchanged.";
	if (!text)
		throw new Error("An empty checkpoint was not saved. To bring the messages back, run /smart-compaction undo.");
	const draft: Draft = { text, source: "edited", format: "edited", note: EDITED_NOTE };
	await replaceCheckpoint(runtime.pi, ctx, "edit", await rewrite(runtime, ctx, latest, { instead: draft }));
	return "The agent now sees your text. /smart-compaction undo brings back the old one.";
}

export async function redo(runtime: Runtime, ctx: ExtensionCommandContext, instructions: string): Promise<string> {
	const latest = latestCheckpoint(ctx);
	requireIdle(ctx);
	const byPi: StandIn["orElse"] = async (run) => {
		const { model, thinkingLevel } = run.session;
		return model && runtime.connection?.pipeline.composition.onFailure === "pi"
			? piSummary(run, { model, thinkingLevel })
			: undefined;
	};
	const rewritten = await interruptibly(ctx, (signal) =>
		rewrite(runtime, ctx, latest, { orElse: byPi }, { instructions: instructions || undefined, signal }),
	);
	if (!rewritten) return "Cancelled. The checkpoint is unchanged.";
	await replaceCheckpoint(runtime.pi, ctx, "redo", rewritten);
	return "The checkpoint was written again. /smart-compaction undo brings back the old one.";
}
