import type { ExtensionContext, SessionBeforeCompactEvent } from "@earendil-works/pi-coding-agent";
import { afterRedraw } from "../../../src/kit/index.ts";

/** Holds the start of a run for the length of one manual compaction. */
export class Gate {
	readonly #opening = Promise.withResolvers<void>();
	readonly opened = this.#opening.promise;
	readonly #event: SessionBeforeCompactEvent;
	#ended = false;

	constructor(event: SessionBeforeCompactEvent) {
		this.#event = event;
	}

	get cancelledByUser(): boolean {
		return this.#event.signal.aborted;
	}

	/** Extensions that load before this one hear of the stored checkpoint first, so the session itself is asked. */
	isSummarizing(ctx: ExtensionContext): boolean {
		const newer = ctx.sessionManager.getBranch().slice(this.#event.branchEntries.length);
		return !this.#ended && !newer.some((entry) => entry.type === "compaction");
	}

	/** The redraw would wipe the first output of a run. */
	end(): void {
		this.#ended = true;
		afterRedraw(this.#opening.resolve);
	}
}
