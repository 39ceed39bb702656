/** A script may call `pi -p` on one session again and again. Each run is over before its draft is. */
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { respond } from "../pi/notices.ts";
import { isPrintRun, terminationSignal } from "../pi/print-run.ts";
import { untilAborted } from "../pipeline/watchdog.ts";
import type { BackOff } from "./back-off.ts";
import { type Drafts, fateEntry } from "./drafts.ts";

const LONGEST_WAIT_MS = 120_000;
const WAITING = "Waiting up to two minutes for a checkpoint draft, which the next run of this session will use.";
const GAVE_UP = "The draft was not ready in time. Print runs of this session will start no more drafts.";

/** A print run on a session that earlier runs have worked in, and later ones are therefore likely to. */
export class ResumedPrintRun {
	readonly mayDraft: boolean;
	readonly #terminated: AbortSignal;

	static of(ctx: ExtensionContext, backOff: BackOff, until: AbortSignal): ResumedPrintRun | undefined {
		if (!isPrintRun(ctx) || !ctx.sessionManager.getSessionFile()) return undefined;
		// A fork has old messages too, but may never be opened again.
		const isResumed = Date.parse(ctx.sessionManager.getHeader()?.timestamp ?? "") < performance.timeOrigin;
		return isResumed ? new ResumedPrintRun(ctx, backOff, until) : undefined;
	}

	private constructor({ sessionManager }: ExtensionContext, backOff: BackOff, until: AbortSignal) {
		this.#terminated = terminationSignal(until);
		this.mayDraft = !fateEntry.readAll(sessionManager.getEntries()).some(({ timedOut }) => timedOut);
		// Or else each run would pay for the same failure.
		const branch = sessionManager.getBranch();
		const fates = fateEntry.readAll(branch.slice(branch.findLastIndex(({ type }) => type === "compaction") + 1));
		for (const { tokens } of fates) if (tokens) backOff.setBack("prepare", tokens);
	}

	/** Pi has printed its answer. `prepare` starts a draft if one is due. */
	async finishDraft(ctx: ExtensionContext, drafts: Drafts, prepare: () => void): Promise<void> {
		if (this.#terminated.aborted) return;
		prepare();
		if (!drafts.written) return;
		respond(ctx, WAITING);
		const timer = setTimeout(() => {
			respond(ctx, GAVE_UP);
			void drafts.close({ timedOut: true });
		}, LONGEST_WAIT_MS);
		await untilAborted(drafts.written, this.#terminated).catch(() => {});
		clearTimeout(timer);
	}
}
