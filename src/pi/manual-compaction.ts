/** Pi stops the agent for `/compact` as it does for Escape, and emits no event until the agent has stopped. */
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { liveSession, shadow } from "./live-session.ts";

/** @inline */
interface ManualCompactions {
	/** False while Pi is still waiting for the agent to stop. */
	readonly hasBegun: boolean;
}

/** Calls `onStop` just before a manual compaction stops a run. Nothing if this Pi cannot be watched. */
export function watchManualCompactions(
	ctx: ExtensionContext,
	until: AbortSignal,
	onStop: () => void,
): ManualCompactions | undefined {
	const session = liveSession(ctx);
	const restore =
		session &&
		shadow(session, "compact", (compact) => (instructions) => {
			if (session.isStreaming) onStop();
			return compact(instructions);
		});
	if (!restore) return undefined;
	until.addEventListener("abort", restore);
	return {
		get hasBegun(): boolean {
			return session.isCompacting;
		},
	};
}

/** Pi's errors have no codes. */
export function manualFailureOf(message: string): "nothing-to-compact" | "cancelled" | undefined {
	if (/^(?:Nothing to compact|Already compacted)/.test(message)) return "nothing-to-compact";
	return message === "Compaction cancelled" ? "cancelled" : undefined;
}
