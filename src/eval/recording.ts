/** The script of a session file, freed of what ties it to its first run. */
import type { SessionManager } from "@earendil-works/pi-coding-agent";
import { displayPath } from "../kit/tools/calls.ts";
import { RECALL_TOOL } from "../kit/tools/recall.ts";
import { type Call, type Exchange, scriptOf } from "./script.ts";

/** The replay has no project directory, against which plugins would see that two paths name one file. */
function inProject(call: Call, cwd: string): Call {
	const { path } = call.args;
	if (typeof path !== "string") return call;
	return { ...call, args: { ...call.args, path: displayPath(path.replace(/^@/, ""), cwd) || "." } };
}

export function recordingOf(session: SessionManager): Exchange[] {
	const freed = (call: Call): Call =>
		// A recorded tool of that name would switch off the real one.
		call.name === RECALL_TOOL ? { ...call, name: `recorded_${call.name}` } : inProject(call, session.getCwd());
	return scriptOf(session.getBranch()).map((exchange) => ({
		...exchange,
		turns: exchange.turns.map((turn) => ({ ...turn, calls: turn.calls.map(freed) })),
	}));
}
