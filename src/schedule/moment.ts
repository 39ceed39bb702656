/** Measures the session for the triggers. */
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { sessionTarget } from "../pi/snapshot.ts";
import type { Moment } from "../pipeline/due.ts";
import { messagesBytes } from "../providers/bytes.ts";
import { asServed, lessonFor } from "../providers/learned.ts";
import { revisionOf } from "../session/checkpoints.ts";
import { findCut, shareBefore } from "../session/cut.ts";
import { isNearlyFull, limitsOf } from "../session/limits.ts";
import { type AgentMessage, contextOf, historyOf, newestFirst } from "../session/messages.ts";
import { estimatedTokens } from "../session/size.ts";
import type { SessionView } from "../session/view.ts";
import type { Gauge } from "./gauge.ts";

const AFTER_UNDO_TOKENS = 20_000;

/** A {@link Moment}, and where a compaction would cut then. */
export interface Measured extends Moment {
	/** What has yet to join the context counts among what is kept. */
	readonly keepTokens: number;
	readonly incomingTokens: number;
	cut(): string | undefined;
	/** The user has just undone a compaction, which must not come straight back. */
	isUndone(): boolean;
}

export interface Circumstances extends Pick<Moment, "at" | "settings" | "pendingCut"> {
	readonly gauge: Gauge;
	/** Prompts that Pi has accepted and not yet stored. */
	readonly incoming: readonly AgentMessage[];
}

function growthOf(ctx: ExtensionContext, incoming: readonly AgentMessage[]): ReturnType<Moment["growth"]> {
	const newer = [];
	for (const entry of newestFirst(ctx.sessionManager)) {
		if (entry.type === "model_change") break;
		if (entry.type === "compaction") {
			const messages = [...historyOf({ branch: newer }).map(({ message }) => message), ...incoming];
			return { tokens: estimatedTokens(messages), bytes: messagesBytes(messages) };
		}
		newer.push(entry);
	}
	return undefined;
}

export function measure(
	pi: ExtensionAPI,
	ctx: ExtensionContext,
	{ gauge, incoming, ...given }: Circumstances,
): Measured {
	const { tokens, messages } = gauge.read(ctx.sessionManager);
	const model = asServed(sessionTarget(pi, ctx).model, gauge.learned);
	const limits = limitsOf({ piSettings: pi.getSettings(), model }, given.settings);
	const incomingTokens = estimatedTokens(incoming);
	const keepTokens = Math.max(1, limits.keepRecentTokens - incomingTokens);
	let context: SessionView["context"] | undefined;
	const cut = (): string | undefined => {
		context ??= contextOf(ctx.sessionManager);
		return findCut(context, keepTokens);
	};
	return {
		...given,
		tokens: tokens + incomingTokens,
		checkpointTokens: estimatedTokens(messages.slice(0, 3).filter(({ role }) => role === "compactionSummary")),
		limits,
		model,
		keepTokens,
		lesson: lessonFor(model, gauge.learned),
		incomingTokens,
		byteLimit: given.settings.maxRequestBytes ?? gauge.learned.bytes.get(model?.provider),
		bytes: () => messagesBytes(messages) + messagesBytes(incoming),
		growth: () => growthOf(ctx, incoming),
		cut,
		isUndone() {
			const latest = newestFirst(ctx.sessionManager).find(({ type }) => type === "compaction");
			if (!latest || revisionOf(latest) !== "undo" || isNearlyFull(tokens + incomingTokens, limits.window))
				return false;
			return (growthOf(ctx, incoming)?.tokens ?? Infinity) < AFTER_UNDO_TOKENS;
		},
		replaceable() {
			const firstKept = cut();
			return firstKept && context ? (shareBefore(context, firstKept) * tokens) / (tokens + incomingTokens) : 0;
		},
	};
}
