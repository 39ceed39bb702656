/** The older messages that a summarizer has named as still governing the work. */
import { storedDetails } from "../../pipeline/record.ts";
import type { Run } from "../../pipeline/run.ts";
import { latestIn } from "../../session/checkpoints.ts";

/** `details.wordsInForce`. */
export interface InForce {
	readonly v: 1;
	readonly ids: readonly string[];
	/** The user has been told that messages are dropping out. */
	readonly told: boolean;
}

/** It outlives a compaction by Pi and a change of preset. */
export function inForceOf({ session }: Pick<Run, "session">): InForce {
	const stored = latestIn(session.branch, (entry) => {
		const one = storedDetails(entry)?.wordsInForce as InForce | undefined;
		return one?.v === 1 && Array.isArray(one.ids) ? one : undefined;
	});
	return stored ?? { v: 1, ids: [], told: false };
}
