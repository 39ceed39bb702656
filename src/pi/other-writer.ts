/** Two Pis on one session file. The next Pi resumes at its last line, whichever of them wrote that. */
import { statSync } from "node:fs";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { SessionMark } from "../session/view.ts";

export class OtherWriter {
	#seen: { readonly leaf: SessionMark; readonly size: number } | undefined;

	/**
	 * Whether the file has changed since this idle Pi last added to it, so that one more entry would take the other's off
	 * the branch. It knows only of changes since it was first asked at this leaf. It never throws.
	 */
	hasLastLine(ctx: ExtensionContext): boolean {
		try {
			const [file, leaf] = [ctx.sessionManager.getSessionFile(), ctx.sessionManager.getLeafId()];
			if (!file) return false;
			const { size } = statSync(file);
			if (this.#seen?.leaf !== leaf || !ctx.isIdle()) this.#seen = { leaf, size };
			return size !== this.#seen.size;
		} catch {
			// The session has ended, or its file is gone.
			return false;
		}
	}
}
