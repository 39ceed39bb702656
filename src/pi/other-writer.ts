/** Two Pis on one session file. The next Pi resumes at its last line, whichever of them wrote that. */
import { existsSync, statSync } from "node:fs";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";

/** Gives a test for whether the file has changed since it was last asked, though this Pi has added nothing. */
export function otherWriter({ sessionManager }: ExtensionContext): () => boolean {
	const file = sessionManager.getSessionFile() ?? "";
	// It is asked from a timer, where an error would end Pi.
	const sizeOf = (): unknown => existsSync(file) && statSync(file, { throwIfNoEntry: false })?.size;
	let [size, leaf] = [sizeOf(), sessionManager.getLeafId()];
	return () => {
		const [sizeBefore, leafBefore] = [size, leaf];
		[size, leaf] = [sizeOf(), sessionManager.getLeafId()];
		return size !== sizeBefore && leaf === leafBefore;
	};
}
