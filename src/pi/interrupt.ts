/** Pi gives a command no signal: Escape and an RPC `abort` stop only a run or a compaction of its own. */
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { matchesKey } from "@earendil-works/pi-tui";
import { liveSession, shadow } from "./live-session.ts";
import { unlessEnded } from "./notices.ts";

/** Runs `work` with a signal that either of them aborts. The result is then `undefined`. */
export async function interruptibly<T>(
	ctx: ExtensionContext,
	work: (signal: AbortSignal) => Promise<T>,
): Promise<T | undefined> {
	const controller = new AbortController();
	const cancel = (): void => controller.abort();
	const stopListening = ctx.ui.onTerminalInput((key) => void (matchesKey(key, "escape") && cancel()));
	const session = liveSession(ctx);
	const restore =
		session &&
		shadow(session, "abort", (abort) => (...args) => {
			cancel();
			return abort(...args);
		});
	try {
		return await work(controller.signal);
	} catch (error) {
		if (controller.signal.aborted) return undefined;
		throw error;
	} finally {
		restore?.();
		unlessEnded(stopListening);
	}
}
