/** The size of the next request, kept up to date without walking the session's history. */
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Host } from "../pipeline/host.ts";
import { learnedLimits, messagesBytes } from "../providers/bytes.ts";
import { splitAt } from "../session/cut.ts";
import { type AgentMessage, conversationOf } from "../session/messages.ts";
import { contextTokens, estimatedTokens, reportedTokens } from "../session/size.ts";
import { type SessionView, sessionTarget } from "../session/view.ts";
import type { Settings } from "../settings/schema.ts";

/** The number of tokens at which the `threshold` plugin compacts. */
export function tokenBound(settings: Settings, contextWindow: number | undefined): number {
	const byPercent = contextWindow ? Math.floor((contextWindow * settings.thresholdPercent) / 100) : Infinity;
	if (settings.thresholdMode === "percent") return byPercent;
	return settings.thresholdMode === "hard" ? settings.hardLimitTokens : Math.min(byPercent, settings.hardLimitTokens);
}

/** The number of tokens at which Pi compacts by itself. */
export function piThreshold(contextWindow: number | undefined, reserveTokens: number): number {
	return Math.max(0, (contextWindow || Infinity) - reserveTokens);
}

/** The share of the context that a checkpoint with this cut would summarize. */
export function shareBefore(context: SessionView["context"], firstKeptEntryId: string): number {
	const span = conversationOf(splitAt(context, firstKeptEntryId).before).map(({ message }) => message);
	return estimatedTokens(span) / estimatedTokens(context.flatMap(({ messages }) => messages));
}

export class Gauge {
	/** Pi's estimate of the messages. */
	estimated = 0;
	/** The provider's last count, plus an estimate of what came after it. */
	reported = 0;
	/** Measured only while a byte limit applies. */
	bytes = 0;
	byteLimit: number | undefined;
	readonly #pi: ExtensionAPI;
	readonly #host: Host;
	#learned: Map<string | undefined, number> | undefined;

	constructor(pi: ExtensionAPI, host: Host) {
		this.#pi = pi;
		this.#host = host;
		pi.on("context_with_system", ({ messages }, ctx) => this.measure(messages, ctx));
		pi.on("message_end", ({ message }) => this.#add(message, true));
		pi.on("session_tree", () => this.forgetLearnedLimits());
	}

	get tokens(): number {
		return Math.max(this.estimated, this.reported);
	}

	/** Only a count that is over the bound is checked against the session, where a context edit may have voided it. */
	reaches(bound: number, ctx: ExtensionContext): boolean {
		if (this.estimated >= bound) return true;
		return this.reported >= bound && contextTokens(ctx.sessionManager.buildSessionProjection().entries) >= bound;
	}

	/** Starts again from the messages of a request. */
	measure(messages: readonly AgentMessage[], ctx: ExtensionContext): void {
		this.#learned ??= learnedLimits(ctx.sessionManager.getBranch());
		const learned =
			this.#learned.size > 0 ? this.#learned.get(sessionTarget(this.#pi, ctx).model?.provider) : undefined;
		this.byteLimit = this.#host.settings().maxRequestBytes ?? learned;
		this.estimated = this.reported = this.bytes = 0;
		let compactedAt = 0;
		for (const message of messages) {
			if (message.role === "compactionSummary") compactedAt = message.timestamp;
			// Replies that a compaction kept still carry the counts of the larger context before it.
			this.#add(message, message.timestamp >= compactedAt);
		}
	}

	forgetLearnedLimits(): void {
		this.#learned = undefined;
	}

	#add(message: AgentMessage, trustUsage: boolean): void {
		const tokens = estimatedTokens([message]);
		this.estimated += tokens;
		this.reported = (trustUsage && reportedTokens(message)) || this.reported + tokens;
		if (this.byteLimit !== undefined) this.bytes += messagesBytes([message]);
	}
}

/** For `host.shared`. Ask for it before subscribing to events, so that it has seen each event first. */
export function contextGauge(pi: ExtensionAPI, host: Host): Gauge {
	return new Gauge(pi, host);
}
