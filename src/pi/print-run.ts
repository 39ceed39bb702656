/** `pi -p`, which ends before a draft does unless it is held. */
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { liveSession } from "./live-session.ts";

/** A session of the SDK calls itself `print` too, but only Pi's own modes give commands their actions. */
export function isPrintRun(ctx: ExtensionContext): boolean {
	if (ctx.mode !== "print" && ctx.mode !== "json") return false;
	return Reflect.get(liveSession(ctx) ?? {}, "_extensionCommandContextActions") !== undefined;
}

/** Aborts when the process is told to end. Pi answers that with an ordinary shutdown, and waits for its handlers. */
export function terminationSignal(until: AbortSignal): AbortSignal {
	const controller = new AbortController();
	const abort = (): void => controller.abort();
	for (const name of ["SIGTERM", "SIGHUP"] as const) {
		process.prependOnceListener(name, abort);
		until.addEventListener("abort", () => process.off(name, abort));
	}
	return controller.signal;
}
