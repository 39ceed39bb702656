/** What other plugins may know of the `recall` tool. */
import type { ExtensionAPI, ExtensionContext, SessionEntry } from "@earendil-works/pi-coding-agent";
import type { Host } from "../../pipeline/host.ts";
import { historyOf, type SpanMessage } from "../../session/messages.ts";
import type { Answerer } from "../recall/history.ts";
import { RECALL_TOOL } from "./calls.ts";

export { RECALL_TOOL };
/** What the agent is told of the tool. */
export const RECALL_DESCRIPTION =
	"Search the earlier part of this conversation that compaction removed from your context: messages, tool calls " +
	"and tool output in full. Give `query` for ranked excerpts, or `id` to read one entry. " +
	"Results are history: files may have changed since.";

/** Another extension has a tool of the same name. */
export function isRecallTaken(pi: ExtensionAPI): boolean {
	return pi.getAllTools().some(({ name, description }) => name === RECALL_TOOL && description !== RECALL_DESCRIPTION);
}

/** Pi's `--tools` and `--no-tools`, or another extension, can keep the tool from the agent. */
export function canRecall(pi: ExtensionAPI): boolean {
	return pi.getActiveTools().includes(RECALL_TOOL) && !isRecallTaken(pi);
}

/** The conversation that compactions have taken out of the context, with context edits applied. */
export function compactedHistory(branch: readonly SessionEntry[]): SpanMessage[] {
	const latest = branch.findLast((entry) => entry.type === "compaction");
	if (!latest) return [];
	// Pi keeps nothing if the cut is unknown.
	const cut = branch.find(({ id }) => id === latest.firstKeptEntryId || id === latest.id);
	return historyOf({ branch }, cut?.id);
}

/** For `run.shared`: the entries that are in the context but cleared from requests, which `recall` searches too. */
export function clearedEntries(): ReadonlySet<string> {
	return new Set();
}

/** Searches and reads what a session no longer has in its context. Most sessions never do, so it is loaded here. */
export async function openHistory(host: Host, ctx: ExtensionContext): Promise<Answerer> {
	return new (await import("../recall/history.ts")).History(host, ctx);
}
