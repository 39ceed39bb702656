/** Where a compaction may cut the conversation. */
import { getCurrentSystemMessage, type Message } from "@earendil-works/pi-ai";
import { DEFAULT_COMPACTION_SETTINGS, type ProjectedSessionEntry } from "@earendil-works/pi-coding-agent";
import { conversationOf } from "./messages.ts";
import { modelName } from "./models.ts";
import { estimatedTokens } from "./size.ts";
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

/** The cut that keeps about `keepRecentTokens`, as Pi would choose it. Nothing if it leaves nothing to summarize. */
export function findCut(context: readonly ProjectedSessionEntry[], keepRecentTokens: number): string | undefined {
	const messages = conversationOf(context);
	let cut: number | undefined;
	let kept = 0;
	for (let index = messages.length - 1; index > 0; index--) {
		const message = messages[index]?.message;
		if (!message) continue;
		kept += estimatedTokens([message]);
		if (message.role !== "toolResult") cut = index;
		if (kept >= keepRecentTokens && cut !== undefined) return messages[cut]?.entryId;
	}
	return undefined;
}

/** The share of the context that a checkpoint with this cut would summarize. */
export function shareBefore(context: SessionView["context"], firstKeptEntryId: string): number {
	const span = conversationOf(splitAt(context, firstKeptEntryId).before).map(({ message }) => message);
	return estimatedTokens(span) / estimatedTokens(context.flatMap(({ messages }) => messages));
}

/** Pi checks no cut: an unknown id silently drops the kept messages, and one at a tool result orphans it. */
export function assertSafeCut(session: SessionView, firstKeptEntryId: string): void {
	const [first] = conversationOf(splitAt(session.context, firstKeptEntryId).kept);
	if (first?.message.role === "toolResult") {
		throw new Error(`The cut at entry "${firstKeptEntryId}" would separate a tool result from its call`);
	}
}

/** The estimated size of the context once `summary` has replaced what precedes the cut. */
export function tokensAfterCut(session: SessionView, firstKeptEntryId: string, summary: string): number {
	const system = getCurrentSystemMessage(session.context.flatMap(({ messages }) => messages) as Message[]);
	return estimatedTokens([
		...(system ? [system] : []),
		{ role: "compactionSummary", summary, tokensBefore: 0, timestamp: 0 },
		...conversationOf(splitAt(session.context, firstKeptEntryId).kept).map(({ message }) => message),
	]);
}
