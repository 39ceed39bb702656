/** Other extensions that cancel or answer compactions too. */
import type { ExtensionContext, SessionBeforeCompactEvent } from "@earendil-works/pi-coding-agent";
import type { DeferredNotices } from "../pi/notices.ts";
import { otherCompactors } from "../pi/other-compactors.ts";

/** How an extension tells its own call of `ctx.compact()` from the user's. */
const MARKER = /^__[\w-]+__(?=\s|$)/;
/** After the second checkpoint in a row that went unused. It doubles with each further one. */
const FIRST_PAUSE_MS = 15 * 60_000;

export class Rivals {
	readonly #notices: DeferredNotices;
	#hasWarned = false;
	#unused = 0;
	#pausedUntil = 0;

	constructor(notices: DeferredNotices) {
		this.#notices = notices;
	}

	get wasteDrafts(): boolean {
		return Date.now() < this.#pausedUntil;
	}

	/** One that brings a `recall` of its own is known before it has cost anything. */
	look(ctx: ExtensionContext): void {
		if (otherCompactors(ctx)?.some(({ tools }) => tools.has("recall")))
			this.#warn(ctx, "handles compactions too, and has its own recall tool, so ours stays off");
	}

	/** Whether another extension started this compaction, to answer it itself. A user's focus is in the conversation. */
	claim({ customInstructions, preparation }: SessionBeforeCompactEvent, ctx: ExtensionContext): boolean {
		const marker = MARKER.exec(customInstructions?.trim() ?? "")?.[0];
		if (!marker || otherCompactors(ctx)?.length === 0) return false;
		if (JSON.stringify([preparation.messagesToSummarize, preparation.turnPrefixMessages]).includes(marker))
			return false;
		this.unused(ctx, "started a compaction of its own, which was left to it");
		return true;
	}

	/** One veto may be for the moment only. */
	unused(ctx: ExtensionContext, what: string, weight = 2): void {
		this.#unused += this.wasteDrafts ? 0 : weight;
		if (this.#unused > 1 && !this.wasteDrafts)
			this.#pausedUntil = Date.now() + FIRST_PAUSE_MS * 2 ** (this.#unused - 2);
		this.#warn(ctx, what);
	}

	used(): void {
		this.#unused = this.#pausedUntil = 0;
	}

	#warn(ctx: ExtensionContext, what: string): void {
		const others = otherCompactors(ctx);
		if (this.#hasWarned || others?.length === 0) return;
		this.#hasWarned = true;
		const names = others?.map(({ path, sourceInfo }) => (sourceInfo.origin === "package" ? sourceInfo.source : path));
		const lines = [
			`Another extension${names ? ` (${names.join(" or ")})` : ""} ${what}.`,
			"If it is a compactor, remove it or pi-compaction-pipeline with `pi remove`: two undo each other's work.",
			"No checkpoints are drafted ahead while they go unused.",
		];
		this.#notices.add(ctx, lines.join(" "), "warning");
	}
}
