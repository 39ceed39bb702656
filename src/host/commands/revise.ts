/** What `edit`, `redo` and `undo` share. They only append to the session, and keep every later turn. */
import type { ExtensionCommandContext } from "@earendil-works/pi-coding-agent";
import { type Standing, standingCheckpoints } from "../../session/checkpoints.ts";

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
