/** The last resort for a compaction that Pi did not run: an entry at the end of a turn, of which no extension hears. */
import { getCurrentSystemMessage, isContextOverflow, type Message } from "@earendil-works/pi-ai";
import type { ExtensionAPI, ExtensionContext, SessionBoundaryDraft } from "@earendil-works/pi-coding-agent";
import type { Checkpoint } from "../pipeline/data.ts";
import type { PipelineRecord } from "../pipeline/record.ts";
import { splitAt } from "../session/cut.ts";
import { type AgentMessage, contextOf, conversationOf } from "../session/messages.ts";

/**
 * The request's own copies of the kept messages, and what other extensions put ahead of the conversation. The stored
 * messages would bring back whatever those extensions removed or redacted.
 */
function keptOf(request: readonly AgentMessage[], firstKeptEntryId: string, ctx: ExtensionContext): AgentMessage[] {
	const { before, kept } = splitAt(contextOf(ctx.sessionManager), firstKeptEntryId);
	// A request's messages have no ids, and two of them can share a role and a time.
	const keyOf = ({ role, timestamp }: AgentMessage): string => `${role} ${timestamp}`;
	const summarized = Map.groupBy(
		before.flatMap(({ messages }) => messages),
		keyOf,
	);
	const staying = new Set(kept.flatMap(({ messages }) => messages.map(keyOf)));
	const messages = request.filter(({ role }) => role !== "system" && role !== "compactionSummary");
	const firstKnown = messages.findIndex((message) => summarized.has(keyOf(message)) || staying.has(keyOf(message)));
	const ahead = messages.slice(0, Math.max(0, firstKnown)).filter(({ role }) => role === "user" || role === "custom");
	let start = messages.findIndex((message) => !summarized.get(keyOf(message))?.pop() && staying.has(keyOf(message)));
	// An extension gave them all new times, so only their number is left to go by.
	if (start < 0) start = Math.max(0, firstKnown, messages.length - conversationOf(kept).length);
	while (start > 0 && messages[start]?.role === "toolResult") start--;
	return [...ahead, ...messages.slice(start)];
}

export class Boundary {
	/** The cut of a checkpoint that the agent has seen, but that the session does not show until the turn ends. */
	pendingCut: string | undefined;
	readonly #pi: ExtensionAPI;

	constructor(pi: ExtensionAPI) {
		this.#pi = pi;
	}

	/** Returns the messages of a request compacted, and commits the checkpoint at the end of that turn. */
	apply(checkpoint: Checkpoint, request: readonly AgentMessage[], ctx: ExtensionContext): AgentMessage[] {
		const { summary, tokensBefore, firstKeptEntryId } = checkpoint;
		const system = getCurrentSystemMessage(request as Message[]);
		const kept = keptOf(request, firstKeptEntryId, ctx);
		this.pendingCut = firstKeptEntryId;
		// While any `turn_end` handler exists, Pi copies the whole branch twice per turn, so ours comes and goes.
		const unsubscribe = this.#pi.on("turn_end", ({ entries, message }, turnCtx) => {
			unsubscribe();
			this.pendingCut = undefined;
			// Pi does not recover from an overflow that a compaction follows, though a newer cut than a prepared one may fit.
			const isPrepared = (checkpoint.details.pipeline as PipelineRecord).reason === "background";
			if (isPrepared && message.role === "assistant" && isContextOverflow(message)) return undefined;
			if (entries.some((entry) => conflicts(entry, checkpoint, turnCtx))) return undefined;
			const details = { ...checkpoint.details, unannounced: true };
			return { entries: [...entries, { type: "compaction", summary, firstKeptEntryId, details }] };
		});
		// With an older timestamp, Pi would size the output limit by the usage of the kept replies.
		return [
			...(system ? [system] : []),
			{ role: "compactionSummary", summary, tokensBefore, timestamp: Date.now() + 1 },
			...kept,
		];
	}
}

/** Another compaction, or an edit of a message that the checkpoint summarizes. */
function conflicts(entry: SessionBoundaryDraft, checkpoint: Checkpoint, ctx: ExtensionContext): boolean {
	if (entry.type !== "context_edit") return entry.type === "compaction";
	const { before } = splitAt(contextOf(ctx.sessionManager), checkpoint.firstKeptEntryId);
	return before.some(({ sourceEntry }) => sourceEntry.id === entry.targetId);
}
