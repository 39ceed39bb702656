/** Measures the session for the triggers. */
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { sessionTarget } from "../pi/snapshot.ts";
import type { Moment } from "../pipeline/due.ts";
import { messagesBytes } from "../providers/bytes.ts";
import { cutNotice, isTooSmall } from "../providers/ceiling.ts";
import { asServed, lessonFor } from "../providers/learned.ts";
import { findCut, shareBefore } from "../session/cut.ts";
import { isNearlyFull, limitsOf } from "../session/limits.ts";
import { type AgentMessage, contextOf, historyOf, type SpanMessage } from "../session/messages.ts";
import { modelName } from "../session/models.ts";
import { sum } from "../session/size.ts";
import type { SessionView } from "../session/view.ts";
import { type Gauge, sinceCompaction } from "./gauge.ts";

const AFTER_UNDO_TOKENS = 20_000;

/** A {@link Moment}, and where a compaction would cut then. */
export interface Measured extends Moment {
	/** What has yet to join the context counts among what is kept. */
	readonly keepTokens: number;
	readonly incomingTokens: number;
	context(): SessionView["context"];
	cut(): string | undefined;
	/** The user has just undone a compaction, which must not come straight back. */
	isUndone(): boolean;
	/** Why nothing is compacted, where the server's real window leaves no room for it. */
	readonly tooSmall: string | undefined;
	/** Only a count that is not believed says that the context is full. */
	readonly isMiscounted: boolean;
	tokensOf(message: SpanMessage): number;
}

interface Circumstances extends Pick<Moment, "at" | "settings" | "pendingCut"> {
	readonly gauge: Gauge;
	/** Prompts that Pi has accepted and not yet stored. */
	readonly incoming: readonly AgentMessage[];
}

export function measure(
	pi: ExtensionAPI,
	ctx: ExtensionContext,
	{ gauge, incoming, ...given }: Circumstances,
): Measured {
	const { tokens, messages, meter } = gauge.read(ctx.sessionManager);
	const model = asServed(sessionTarget(pi, ctx).model, gauge.learned);
	const lesson = lessonFor(model, gauge.learned);
	const { window, declared } = lesson;
	const limits = limitsOf({ piSettings: pi.getSettings(), model }, given.settings);
	const tokensOf = (message: SpanMessage): number => meter.tokensOf(message);
	const incomingTokens = Math.round(sum(incoming, (message) => tokensOf({ entryId: "", message })));
	const keepTokens = Math.max(1, limits.keepRecentTokens - incomingTokens);
	let projected: SessionView["context"] | undefined;
	const context = (): SessionView["context"] => {
		projected ??= contextOf(ctx.sessionManager);
		return projected;
	};
	let found: string | undefined;
	const cut = (): string | undefined => {
		found ??= findCut(context(), keepTokens, tokensOf);
		return found;
	};
	return {
		...given,
		tokens: tokens + incomingTokens,
		checkpointTokens: sum(messages.slice(0, 3), (message) =>
			message.role === "compactionSummary" ? tokensOf({ entryId: "", message }) : 0,
		),
		limits,
		model,
		keepTokens,
		lesson,
		incomingTokens,
		byteLimit: given.settings.maxRequestBytes ?? gauge.learned.bytes.get(model?.provider),
		bytes: () => messagesBytes(messages) + messagesBytes(incoming),
		tokensOf,
		tokenRatio: () => meter.sizes.tokenRatio,
		growth() {
			const { wasUndone, entries } = sinceCompaction(ctx.sessionManager) ?? {};
			if (!entries || wasUndone || entries.some(({ type }) => type === "model_change")) return undefined;
			const newer = historyOf({ branch: entries });
			const bytes = messagesBytes([...newer.map(({ message }) => message), ...incoming]);
			return { tokens: sum(newer, tokensOf) + incomingTokens, bytes };
		},
		context,
		cut,
		isUndone() {
			if (!gauge.wasUndone || isNearlyFull(tokens + incomingTokens, limits.window)) return false;
			const { entries = [] } = sinceCompaction(ctx.sessionManager) ?? {};
			return sum(historyOf({ branch: entries }), tokensOf) + incomingTokens < AFTER_UNDO_TOKENS;
		},
		tooSmall:
			model && window && declared !== undefined && isTooSmall(window) ? cutNotice(modelName(model), window) : undefined,
		isMiscounted: !!meter.doubted && meter.doubted.count > tokens && tokens + incomingTokens < limits.full,
		replaceable() {
			const firstKept = cut();
			return firstKept ? (shareBefore(context(), firstKept, tokensOf) * tokens) / (tokens + incomingTokens) : 0;
		},
	};
}
