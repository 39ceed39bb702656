/** Compares a step with the same step under Pi alone. */
import assert from "node:assert/strict";

/** A run's last answer, and the random faults that the run met. */
export interface Ending {
	stopReason: string | undefined;
	error?: string;
	faults: string[];
	/** After the last answer, Pi found nothing to compact, and so asked no extension. */
	hadNothingToCompact?: boolean;
	/** A message was sent on a timer, so it meets each Pi's run at another point. */
	hadTimedMessage?: boolean;
}

export interface Outcome {
	compactions: number;
	/** Undefined if the step has no run, or one that was to be stopped. */
	run?: Ending;
	/** The fault-free prompt after the step. */
	probe?: Ending;
}

/** Pi answers either with a compaction. */
const OVERFLOWS = ["agent: overflow", "agent: HTTP 413"];

const isAgents = (fault: string) => fault.startsWith("agent:");
const isFinished = ({ stopReason }: Ending) => stopReason === "stop";

/** Throws where Pi finished and we did not. Otherwise says how the two compare. */
export function compare(ours: Ending, alone: Ending): string {
	if (isFinished(ours)) return isFinished(alone) ? "finished by both" : "finished only by us";
	if (!isFinished(alone)) return "finished by neither";
	const endsInFault = ours.stopReason === "error" && ours.faults.some(isAgents);
	// A message that is still queued starts the agent again after an error.
	if (endsInFault && ours.hadTimedMessage) return "lost to a fault, with a message at another point";
	// The random overflow also hits a context that is compacted already. Pi alone ends there too.
	if (endsInFault && OVERFLOWS.includes(ours.faults.findLast(isAgents)) && ours.hadNothingToCompact)
		return "lost to an overflow with nothing to compact";
	const times = ({ faults }: Ending, fault: string) => faults.filter((one) => one === fault).length;
	const hadWorseLuck = ours.faults.some((fault) => times(ours, fault) > times(alone, fault));
	assert(
		ours.stopReason === "error" && hadWorseLuck,
		`Pi alone finished a run that we did not: ${JSON.stringify({ ours, alone })}`,
	);
	return "lost to a fault that Pi did not meet";
}
