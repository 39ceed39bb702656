/** Puts another checkpoint in force while Pi is idle. Pi's own compaction refuses to run right after a compaction. */
import type { CompactionEntry, ExtensionAPI, ExtensionCommandContext } from "@earendil-works/pi-coding-agent";
import type { Correction, RevisionKind } from "../session/checkpoints.ts";
import { writableSessions } from "./live-session.ts";

const MARK = "pi-compaction-redraw";

export type Replacement = Pick<
	CompactionEntry,
	"summary" | "firstKeptEntryId" | "tokensBefore" | "details" | "fromHook"
>;

export async function replaceCheckpoint(
	pi: ExtensionAPI,
	ctx: ExtensionCommandContext,
	kind: RevisionKind,
	{ summary, firstKeptEntryId, tokensBefore, details, fromHook = true }: Replacement,
	corrections?: readonly Correction[],
): Promise<void> {
	const sessions = writableSessions(ctx, "appendCompaction");
	if (!sessions) {
		throw new Error(
			"Nothing was changed: this Pi does not let an extension store a checkpoint. Update pi-compaction-pipeline.",
		);
	}
	sessions.appendCompaction(
		summary,
		firstKeptEntryId,
		tokensBefore,
		{ ...(details as object), revision: { v: 1, kind, corrections } },
		// Pi carries its lists of files on only from a checkpoint of its own.
		fromHook,
	);
	// Pi refuses `/compact` while the last entry is a compaction.
	pi.appendEntry(MARK);
	const id = sessions.getLeafId() ?? "";
	// Moving to an entry makes Pi build its context and its screen anew, but only from another entry.
	pi.appendEntry(MARK);
	await ctx.navigateTree(id);
}
