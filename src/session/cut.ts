/** Where a compaction may cut the conversation. */
import { getCurrentSystemMessage, type Message } from "@earendil-works/pi-ai";
import { convertToLlm, DEFAULT_COMPACTION_SETTINGS, type ProjectedSessionEntry } from "@earendil-works/pi-coding-agent";
import { conversationOf, type SpanMessage } from "./messages.ts";
import type { Sizes } from "./meter.ts";
import { modelName } from "./models.ts";
import { estimatedTokens, sum } from "./size.ts";
import type { SessionView } from "./view.ts";

/** Pi's compaction settings as they apply to one model. */
export interface PiCompaction {
	readonly enabled: boolean;
	readonly reserveTokens: number;
	readonly keepRecentTokens: number;
}

/** Resolves Pi's compaction settings: the model's override, then the general value, then Pi's default. */
export function piCompaction({ piSettings, model }: Pick<SessionView, "piSettings" | "model">): PiCompaction {
	const general = piSettings.compaction;
	const override = model && general?.modelOverrides?.[modelName(model)];
	const resolve = (key: "reserveTokens" | "keepRecentTokens"): number =>
		override?.[key] ?? general?.[key] ?? DEFAULT_COMPACTION_SETTINGS[key];
	return {
		enabled: general?.enabled ?? true,
		reserveTokens: resolve("reserveTokens"),
		keepRecentTokens: resolve("keepRecentTokens"),
	};
}

/** Every message of a context, the system prompt and the checkpoint too. */
export function messagesOf(context: readonly ProjectedSessionEntry[]): SpanMessage[] {
	return context.flatMap(({ sourceEntry, messages }) =>
		messages.map((message) => ({ entryId: sourceEntry.id, message })),
	);
}

/** The entries of the context on either side of a cut. */
export function splitAt(
	context: readonly ProjectedSessionEntry[],
	firstKeptEntryId: string,
): { before: ProjectedSessionEntry[]; kept: ProjectedSessionEntry[] } {
	const index = context.findIndex(({ sourceEntry }) => sourceEntry.id === firstKeptEntryId);
	if (index < 0 || (index === 0 && context[0]?.sourceEntry.type === "compaction")) {
		throw new Error(`The cut at entry "${firstKeptEntryId}" is not in the current context`);
	}
	return { before: context.slice(0, index), kept: context.slice(index) };
}

/**
 * The cut that keeps about `keepRecentTokens`. Nothing if it leaves nothing to summarize. Pass `session.tokensOf` to go
 * by the provider's counts, and not by Pi's estimate.
 */
export function findCut(
	context: readonly ProjectedSessionEntry[],
	keepRecentTokens: number,
	tokensOf: Sizes["tokensOf"] = ({ message }) => estimatedTokens([message]),
): string | undefined {
	const messages = conversationOf(context);
	let cut: number | undefined;
	let kept = 0;
	for (let index = messages.length - 1; index > 0; index--) {
		const one = messages[index] as SpanMessage;
		kept += tokensOf(one);
		if (one.message.role !== "toolResult") cut = index;
		if (kept >= keepRecentTokens && cut !== undefined) return messages[cut]?.entryId;
	}
	return undefined;
}

/** The share of the context that a checkpoint with this cut would summarize. */
export function shareBefore(
	context: SessionView["context"],
	firstKeptEntryId: string,
	tokensOf: Sizes["tokensOf"],
): number {
	return sum(conversationOf(splitAt(context, firstKeptEntryId).before), tokensOf) / sum(messagesOf(context), tokensOf);
}

/** Pi checks no cut: an unknown id silently drops the kept messages, and one at a tool result orphans it. */
export function assertSafeCut(session: SessionView, firstKeptEntryId: string): void {
	const [first] = conversationOf(splitAt(session.context, firstKeptEntryId).kept);
	if (first?.message.role === "toolResult") {
		throw new Error(`The cut at entry "${firstKeptEntryId}" would separate a tool result from its call`);
	}
}

/** The size of the context once `summary` has replaced what precedes the cut. */
export function tokensAfterCut(session: SessionView, firstKeptEntryId: string, summary: string): number {
	const { context, tokens, tokensOf } = session;
	const system = getCurrentSystemMessage(context.flatMap(({ messages }) => messages) as Message[]);
	const written = convertToLlm([{ role: "compactionSummary", summary, tokensBefore: 0, timestamp: 0 }]);
	const added = [...(system ? [system] : []), ...written].map((message) => ({ entryId: "", message }));
	// What extensions or the provider add to every request stays.
	const unstored = Math.max(0, tokens - sum(messagesOf(context), tokensOf));
	return Math.round(unstored + sum([...added, ...conversationOf(splitAt(context, firstKeptEntryId).kept)], tokensOf));
}
