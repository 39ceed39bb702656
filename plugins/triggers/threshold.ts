import type {
	ExtensionAPI,
	ExtensionContext,
	SessionBoundaryDraft,
	TurnEndEvent,
} from "@earendil-works/pi-coding-agent";
import {
	type AgentMessage,
	type Checkpoint,
	contextTokens,
	definePlugin,
	estimatedTokens,
	formatCount,
	type Host,
	piCompaction,
	reportedTokens,
	sessionTarget,
	textOf,
} from "../../src/index.ts";
import {
	type Boundary,
	CONTINUE_MESSAGE,
	compactionEntry,
	contextGauge,
	type Gauge,
	inputTokensOf,
	learnedLimits,
	messagesBytes,
	needsAlternatingRoles,
	piThreshold,
	type SmallWindow,
	smallWindow,
	tokenBound,
	triggerNow,
	turnBoundary,
} from "../../src/kit/index.ts";

/** Once compacting has stopped helping, the context must grow by this much before the next try. */
const RETRY_AFTER_TOKENS = 20_000;

function isResumedByOthers({ entries, context }: TurnEndEvent): boolean {
	const isResume = (type: string | undefined, text: string): boolean =>
		/resume|continue/i.test(type ?? "") || /^continue\W{0,3}$/i.test(text);
	return (
		entries.some((entry) => entry.type === "custom_message" && isResume(entry.customType, String(entry.content))) ||
		context.pendingMessages.some((message) =>
			isResume(message.role === "custom" ? message.customType : undefined, textOf(message)),
		)
	);
}

class Threshold {
	readonly #pi: ExtensionAPI;
	readonly #host: Host;
	readonly #gauge: Gauge;
	readonly #boundary: Boundary;
	/** Once compacting has turned out not to help: the size, by Pi's estimate, at which to try again. */
	#retryAt: number | undefined;
	/** What has not been seen yet since the last compaction: its first request, then the reply to that. */
	#awaiting: "request" | "reply" | undefined;
	/** What arrived between the last compaction and its first request. */
	#arrived: AgentMessage[] = [];
	/** Whether some tool of this turn wants the run to go on. */
	#isWorking = false;

	constructor(pi: ExtensionAPI, host: Host) {
		this.#pi = pi;
		this.#host = host;
		this.#gauge = host.shared(contextGauge);
		this.#boundary = host.shared(turnBoundary);
		pi.on("context_with_system", async ({ messages }, ctx) => ({ messages: await this.#beforeRequest(messages, ctx) }));
		pi.on("message_end", ({ message }, ctx) => this.#afterMessage(message, ctx));
		pi.on("tool_execution_end", ({ result, parentToolCallId }) => {
			if (!parentToolCallId && result?.terminate !== true) this.#isWorking = true;
		});
		pi.on("session_compact", () => this.#onCompacted());
		// What did not help under one model's window and sizes may help under another's.
		pi.on("model_select", () => {
			this.#awaiting = this.#retryAt = undefined;
		});
		// Pi's own threshold would otherwise pay for a useless summary before every turn.
		pi.on("session_before_compact", ({ reason }) =>
			reason === "threshold" && this.#isStuck ? { cancel: true } : undefined,
		);
		host.status((ctx) => this.#statusLines(ctx));
	}

	get #isStuck(): boolean {
		return this.#retryAt !== undefined && this.#gauge.estimated < this.#retryAt;
	}

	#onCompacted(): void {
		this.#awaiting = "request";
		this.#arrived = [];
	}

	#smallWindow(ctx: ExtensionContext): SmallWindow | undefined {
		return smallWindow({ piSettings: this.#pi.getSettings(), ...sessionTarget(this.#pi, ctx) });
	}

	#bound(ctx: ExtensionContext): number {
		const bound = tokenBound(this.#host.settings(), sessionTarget(this.#pi, ctx).model?.contextWindow);
		return Math.min(bound, this.#smallWindow(ctx)?.bound ?? Infinity);
	}

	#isOver(ctx: ExtensionContext): boolean {
		return this.#gauge.bytes >= (this.#gauge.byteLimit ?? Infinity) || this.#gauge.reaches(this.#bound(ctx), ctx);
	}

	/** Catches what no turn boundary preceded: the first request of a run, or one after a queued message. */
	async #beforeRequest(messages: AgentMessage[], ctx: ExtensionContext): Promise<AgentMessage[]> {
		const isFirstSinceCompaction = this.#awaiting === "request" || this.#boundary.isApplied;
		this.#awaiting = isFirstSinceCompaction ? "reply" : undefined;
		this.#isWorking = false;
		if (!this.#isOver(ctx) || !this.#host.mayCompact(ctx)) return messages;
		// If a prompt that came after the compaction made the difference, that compaction did not fail.
		if (this.#boundary.isApplied || (isFirstSinceCompaction && this.#isOverByGauge(ctx, this.#arrived))) {
			this.#giveUp(ctx, "even after compacting");
			return messages;
		}
		this.#awaiting = undefined;
		const checkpoint = await this.#compact(ctx);
		if (!checkpoint) return messages;
		const compacted = this.#boundary.applyToRequest(checkpoint, messages, ctx);
		this.#gauge.measure(compacted, ctx);
		return this.#beforeRequest(compacted, ctx);
	}

	#afterMessage(message: AgentMessage, ctx: ExtensionContext): void {
		if (this.#awaiting === "request") this.#arrived.push(message);
		if (message.role === "toolResult" && this.#isOverByGauge(ctx)) this.#boundary.propose(this.#atBoundary);
		if (message.role !== "assistant" || !reportedTokens(message)) return;
		// The estimate can be under the bound while the provider's own count is not.
		const wasOver = inputTokensOf(message) >= this.#bound(ctx);
		if (this.#awaiting === "reply" && wasOver && this.#host.mayCompact(ctx)) this.#giveUp(ctx, "even after compacting");
		else if (!this.#isOverByGauge(ctx)) this.#retryAt = undefined;
		this.#awaiting = undefined;
	}

	#isOverByGauge(ctx: ExtensionContext, without: readonly AgentMessage[] = []): boolean {
		const { bytes, byteLimit = Infinity, tokens } = this.#gauge;
		return bytes - messagesBytes(without) >= byteLimit || tokens - estimatedTokens(without) >= this.#bound(ctx);
	}

	/** "Continue." rides on the request that was coming anyway; a queued follow-up would buy a turn of its own. */
	readonly #atBoundary = async (
		event: TurnEndEvent,
		ctx: ExtensionContext,
	): Promise<SessionBoundaryDraft[] | undefined> => {
		if (!this.#isWorking || !this.#isOver(ctx) || !this.#host.mayCompact(ctx)) return undefined;
		const checkpoint = await this.#compact(ctx);
		if (!checkpoint) return undefined;
		const { model } = sessionTarget(this.#pi, ctx);
		const wouldBeRefused = !!model && needsAlternatingRoles(model);
		const resume =
			wouldBeRefused || isResumedByOthers(event) ? [] : [{ type: "custom_message", ...CONTINUE_MESSAGE } as const];
		return [compactionEntry(checkpoint), ...resume];
	};

	async #compact(ctx: ExtensionContext): Promise<Checkpoint | undefined> {
		if (this.#isStuck) return undefined;
		const trigger = triggerNow(this.#pi, ctx, "threshold");
		if (!trigger) this.#giveUp(ctx, "and has nothing old enough to summarize");
		const checkpoint = trigger && (await this.#host.compact(ctx, trigger));
		if (checkpoint) this.#onCompacted();
		return checkpoint;
	}

	#giveUp(ctx: ExtensionContext, circumstance: string): void {
		const isFirstTime = this.#retryAt === undefined;
		// A small window would overflow long before the usual wait is over.
		const wait = Math.min(RETRY_AFTER_TOKENS, (this.#smallWindow(ctx)?.keepRecentTokens ?? Infinity) / 2);
		this.#retryAt = this.#gauge.estimated + wait;
		if (!isFirstTime) return;
		const { bytes, byteLimit = Infinity } = this.#gauge;
		const limit = bytes >= byteLimit ? `${formatCount(byteLimit)} bytes` : `${formatCount(this.#bound(ctx))} tokens`;
		const pause = `It is not compacted again until it is back under the limit or has grown by ${formatCount(wait)} tokens.`;
		const advice = "Raise the limit with /smart-compaction, or lower Pi's compaction.keepRecentTokens.";
		this.#host.notify(ctx, `The context is over the limit of ${limit} ${circumstance}. ${pause} ${advice}`, "warning");
	}

	#statusLines(ctx: ExtensionContext): string[] {
		const { model } = sessionTarget(this.#pi, ctx);
		const settings = this.#host.settings();
		const { reserveTokens } = piCompaction({ piSettings: this.#pi.getSettings(), model: ctx.model });
		const ours = this.#bound(ctx);
		const small = this.#smallWindow(ctx);
		const pis = small ? Infinity : piThreshold(model?.contextWindow, reserveTokens);
		const used = formatCount(contextTokens(ctx.sessionManager.buildSessionProjection().entries));
		const bound = Math.min(ours, pis);
		const kind = ours === small?.bound ? "small-window" : settings.thresholdMode;
		const whose = pis < ours ? "Pi's own threshold" : `${kind} threshold`;
		const learned = settings.maxRequestBytes
			? undefined
			: learnedLimits(ctx.sessionManager.getBranch()).get(model?.provider);
		return [
			`Context: ${used}${bound < Infinity ? ` of ${formatCount(bound)} tokens (${whose})` : " tokens"}`,
			...(learned ? [`Learned request limit: ${formatCount(learned)} bytes`] : []),
			...(this.#isStuck ? ["Paused: compacting does not bring the context under the limit"] : []),
		];
	}
}

/** Compacts before any request that would reach the token bound or the byte limit, without stopping the run. */
export default definePlugin({
	name: "threshold",
	apply(hooks) {
		hooks.connect.tap((pi, host) => {
			new Threshold(pi, host);
		});
	},
});
