/** Commits checkpoints during a run. `ctx.compact()` would abort the run, and in print mode lose its answer. */
import { getCurrentSystemMessage, isContextOverflow, type Message } from "@earendil-works/pi-ai";
import type {
	ExtensionAPI,
	ExtensionContext,
	SessionBoundaryDraft,
	TurnEndEvent,
	TurnEndEventResult,
} from "@earendil-works/pi-coding-agent";
import type { Checkpoint } from "../pipeline/data.ts";
import type { PipelineRecord } from "../pipeline/record.ts";
import type { Reason, Trigger } from "../pipeline/run.ts";
import { findCut, piCompaction, splitAt } from "../session/cut.ts";
import { smallWindow } from "../session/limits.ts";
import { type AgentMessage, conversationOf } from "../session/messages.ts";
import { sessionTarget } from "../session/view.ts";

export const CONTINUE_MESSAGE = {
	customType: "smart-compaction-continue",
	content: "Continue.",
	display: true,
} as const;

/** Returns the entries to append at the end of a turn, if any. */
export type Proposal = (event: TurnEndEvent, ctx: ExtensionContext) => Promise<SessionBoundaryDraft[] | undefined>;

export function compactionEntry({ summary, firstKeptEntryId, details }: Checkpoint): SessionBoundaryDraft {
	return { type: "compaction", summary, firstKeptEntryId, details };
}

/** A compaction that keeps the recent messages and ends with the run; nothing if there is nothing to summarize. */
export function triggerNow(pi: ExtensionAPI, ctx: ExtensionContext, reason: Reason): Trigger | undefined {
	const piSettings = pi.getSettings();
	const { keepRecentTokens } =
		smallWindow({ piSettings, ...sessionTarget(pi, ctx) }) ?? piCompaction({ piSettings, model: ctx.model });
	const firstKeptEntryId = findCut(ctx.sessionManager.buildSessionProjection().entries, keepRecentTokens);
	return firstKeptEntryId ? { reason, firstKeptEntryId, signal: ctx.signal } : undefined;
}

/**
 * The request's own copies of the kept messages, and what other extensions put ahead of the conversation. The stored
 * messages would bring back whatever those extensions removed or redacted.
 */
function keptOf(request: readonly AgentMessage[], firstKeptEntryId: string, ctx: ExtensionContext): AgentMessage[] {
	const { before, kept } = splitAt(ctx.sessionManager.buildSessionProjection().entries, firstKeptEntryId);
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
	readonly #pi: ExtensionAPI;
	readonly #proposals = new Set<Proposal>();
	#applied: Checkpoint | undefined;
	#unsubscribe: (() => void) | undefined;

	constructor(pi: ExtensionAPI) {
		this.#pi = pi;
	}

	/** True from {@link Boundary.applyToRequest} until the end of that turn. */
	get isApplied(): boolean {
		return this.#applied !== undefined;
	}

	/** The cut of that checkpoint, which the session does not show until then. */
	get appliedCut(): string | undefined {
		return this.#applied?.firstKeptEntryId;
	}

	/** Asks `proposal` once, at the end of this or the next turn, unless that failed or is compacted anyway. */
	propose(proposal: Proposal): void {
		this.#proposals.add(proposal);
		this.#subscribe();
	}

	/** For a request that no boundary preceded: returns its messages compacted, and commits at the end of its turn. */
	applyToRequest(checkpoint: Checkpoint, request: readonly AgentMessage[], ctx: ExtensionContext): AgentMessage[] {
		const { summary, tokensBefore, firstKeptEntryId } = checkpoint;
		const system = getCurrentSystemMessage(request as Message[]);
		const kept = keptOf(request, firstKeptEntryId, ctx);
		this.#applied = checkpoint;
		this.#subscribe();
		// With an older timestamp, Pi would size the output limit by the usage of the kept replies.
		return [
			...(system ? [system] : []),
			{ role: "compactionSummary", summary, tokensBefore, timestamp: Date.now() + 1 },
			...kept,
		];
	}

	/** While any `turn_end` handler exists, Pi copies the whole branch twice per turn, so ours comes and goes. */
	#subscribe(): void {
		this.#unsubscribe ??= this.#pi.on("turn_end", (event, ctx) => this.#onTurnEnd(event, ctx));
	}

	async #onTurnEnd(event: TurnEndEvent, ctx: ExtensionContext): Promise<TurnEndEventResult | undefined> {
		const applied = this.#applied;
		const proposals = [...this.#proposals];
		this.#unsubscribe?.();
		this.#unsubscribe = this.#applied = undefined;
		this.#proposals.clear();
		if (applied) {
			// Pi does not recover from an overflow that a compaction follows, though a newer cut than a prepared one may fit.
			const wasRefused = event.message.role === "assistant" && isContextOverflow(event.message);
			if (wasRefused && (applied.details.pipeline as PipelineRecord).reason === "background") return undefined;
			const isOvertaken = event.entries.some((entry) => conflicts(entry, applied, ctx));
			return isOvertaken ? undefined : { entries: [...event.entries, compactionEntry(applied)] };
		}
		// The session does not show another extension's drafts yet, so a checkpoint made now would miss them.
		const isChanging = event.entries.some(({ type }) => type === "compaction" || type === "context_edit");
		if (isChanging || event.outcome !== "completed") return undefined;
		for (const proposal of proposals) {
			const entries = await proposal(event, ctx);
			if (entries) return { entries: [...event.entries, ...entries] };
		}
		return undefined;
	}
}

/** Another compaction, or an edit of a message that the checkpoint summarizes. */
function conflicts(entry: SessionBoundaryDraft, checkpoint: Checkpoint, ctx: ExtensionContext): boolean {
	if (entry.type !== "context_edit") return entry.type === "compaction";
	const { before } = splitAt(ctx.sessionManager.buildSessionProjection().entries, checkpoint.firstKeptEntryId);
	return before.some(({ sourceEntry }) => sourceEntry.id === entry.targetId);
}

/** For `host.shared`. */
export function turnBoundary(pi: ExtensionAPI): Boundary {
	return new Boundary(pi);
}
