/**
 * Pi emits no event between the start of a manual compaction and the moment the agent has stopped, and stops the
 * agent as it does for Escape. Only the call stack tells the two apart. Where a Pi names its methods differently,
 * these functions recognise nothing, and their callers fall back on what the events show.
 */

const FRAMES = 40;

function callers(): string {
	const limit = Error.stackTraceLimit;
	Error.stackTraceLimit = FRAMES;
	const { stack = "" } = new Error();
	Error.stackTraceLimit = limit;
	return stack;
}

export type Stopper = "compaction" | "user" | "unknown";

/** Who is stopping the agent. Call it from a listener on the run's abort signal. */
export function whoStopsTheAgent(): Stopper {
	const stack = callers();
	if (!/AgentSession\.abort\b/.test(stack)) return "unknown";
	return /AgentSession\.compact\b/.test(stack) ? "compaction" : "user";
}

/** Whether the run that is starting was asked for in `agent_settled`. Pi finishes such a run before it compacts. */
export function runStartsFromSettling(): boolean {
	return /AgentSession\._emitAgentSettled\b/.test(callers());
}
