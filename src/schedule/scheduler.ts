/**
 * When a compaction starts. The triggers on the `due` hook say what they want; this asks them, writes drafts, and has
 * Pi compact: in its own check of the threshold, failing that while it is idle, and only then without it.
 */
import type {
	ExtensionAPI,
	ExtensionContext,
	InputEvent,
	SessionBeforeCompactEvent,
	SessionShutdownEvent,
} from "@earendil-works/pi-coding-agent";
import { Boundary } from "../pi/boundary.ts";
import { EarlyCompaction, ROUTE_FAILED, type TokensToKeep } from "../pi/early-compaction.ts";
import { notify, outcomeLine, ProgressLine, unlessEnded } from "../pi/notices.ts";
import { requestEdits } from "../pi/request-edits.ts";
import type { Checkpoint } from "../pipeline/data.ts";
import type { Due, Moment } from "../pipeline/due.ts";
import type { Environment } from "../pipeline/job.ts";
import type { Trigger } from "../pipeline/run.ts";
import { type AgentMessage, newestFirst } from "../session/messages.ts";
import { Background } from "./background.ts";
import type { Active, Compactor } from "./compactor.ts";
import { Drafts } from "./drafts.ts";
import { Gauge } from "./gauge.ts";
import { type Measured, measure } from "./moment.ts";
import { ResumedPrintRun } from "./print-runs.ts";
import { watchCounts } from "./watch-counts.ts";

/** A draft, or a second compaction for one request, that replaces less of the context is not worth its price. */
const WORTHWHILE_SHARE = 0.25;
/** Long enough for `pi -p` to shut down first, so that it starts no draft that it will not wait for. */
const IDLE_DELAY_MS = 100;

export class Scheduler {
	readonly gauge = new Gauge();
	readonly drafts: Drafts;
	readonly background: Background;
	readonly #pi: ExtensionAPI;
	readonly #compactor: Compactor;
	readonly #active: Active;
	readonly #boundary: Boundary;
	/** Missing in a preset that leaves all timing to Pi. */
	readonly #early: EarlyCompaction | undefined;
	readonly #printRun: ResumedPrintRun | undefined;
	/** Set from the end of a run until it has been asked whether a draft is due. */
	#whileIdle: (() => void) | undefined;
	#incoming: InputEvent[] = [];
	#isFirstRequest = true;
	/** How the compaction ended that Pi ran since the last request. */
	#outcome: "compacted" | "stopped" | undefined;
	/** What we gave Pi for the compaction under way. */
	#given: Checkpoint | "nothing" | undefined;
	/** Pi's last compaction was cancelled by someone else, who must not be bypassed. */
	#wasVetoed = false;

	constructor(pi: ExtensionAPI, ctx: ExtensionContext, compactor: Compactor, active: Active) {
		this.#pi = pi;
		this.#compactor = compactor;
		this.#active = active;
		this.#boundary = new Boundary(pi);
		this.drafts = new Drafts(pi, ctx, compactor, active);
		this.background = new Background(pi, active.signal);
		if (active.pipeline.taps.hasTriggers && active.isEnabled) {
			const forPi = (tokens: number): number => this.gauge.read(ctx.sessionManager).meter.forPi(tokens);
			const toKeep: TokensToKeep = (at) => this.#tokensToKeep(ctx, this.moment(ctx, at));
			this.#early = new EarlyCompaction(pi, ctx, active.signal, toKeep, forPi);
			this.#printRun = ResumedPrintRun.of(ctx, compactor.backOff, active.signal);
		}
		if (active.isEnabled) watchCounts(pi, ctx, this.gauge, active.signal);
		pi.on("input", (input, inputCtx) => this.#onInput(input, inputCtx));
		pi.on("message_end", ({ message }) => void (message.role === "user" && this.#incoming.shift()));
		pi.on("context_with_system", ({ messages }, requestCtx) => {
			const edits = active.hostFor("scheduler").shared(requestEdits);
			return { messages: edits.reduce((edited, edit) => edit(edited, requestCtx), messages) };
		});
		pi.on("context_with_system", async ({ messages }, requestCtx) => ({
			messages: await this.#beforeRequest(messages, requestCtx),
		}));
		pi.on("session_compact", (_event, endCtx) => this.#onCompacted(endCtx));
		pi.on("session_compact_failed", ({ aborted }, endCtx) => this.#onStopped(aborted, endCtx));
		pi.on("session_tree", () => this.#onReplaced("outdated"));
		pi.on("cache_warming_decision", (_event, warmCtx) => (this.#stopsWarming(warmCtx) ? { action: "stop" } : {}));
		pi.on("agent_settled", (_event, idleCtx) => this.#onSettled(idleCtx));
	}

	moment(ctx: ExtensionContext, at: Moment["at"], inputs: readonly InputEvent[] = this.#incoming): Measured {
		const incoming = inputs.map(
			({ text, images = [] }): AgentMessage => ({
				role: "user",
				content: [{ type: "text", text }, ...images],
				timestamp: 0,
			}),
		);
		const [{ pendingCut }, settings] = [this.#boundary, this.#compactor.settings()];
		return measure(this.#pi, ctx, { at, incoming, pendingCut, gauge: this.gauge, settings });
	}

	/** For each compaction that Pi runs, whoever asked for it. `held` means that it is to be cancelled. */
	async answer(event: SessionBeforeCompactEvent, ctx: ExtensionContext): Promise<Checkpoint | "held" | undefined> {
		const { signal, customInstructions: instructions, preparation } = event;
		const isAsked = this.#early?.isAsked ?? false;
		const reason = isAsked && event.reason === "manual" ? "threshold" : event.reason;
		this.#given = "nothing";
		const { tooSmall, isMiscounted } = this.moment(ctx, "request");
		if (tooSmall && reason === "manual") notify(ctx, tooSmall, "error");
		if (tooSmall || (isMiscounted && this.#early && reason !== "manual" && !isAsked && !event.willRetry)) return "held";
		if (reason === "threshold" && !isAsked) {
			const isPaused = this.#active.pipeline.composition.onFailure === "cancel" && this.#compactor.isPaused(ctx);
			if (isPaused || this.#due("compact", this.moment(ctx, "request")) === "hold") return "held";
		}
		const trigger = { reason, firstKeptEntryId: preparation.firstKeptEntryId, instructions, signal };
		const checkpoint = await this.#compact(ctx, trigger);
		this.#given = checkpoint ?? this.#given;
		return checkpoint;
	}

	/** Pi waits for this, and its session still takes entries. */
	async shutDown({ reason }: SessionShutdownEvent, ctx: ExtensionContext): Promise<void> {
		if (reason === "quit") await this.#printRun?.finishDraft(ctx, this.drafts, () => this.#whileIdle?.());
		this.#whileIdle = undefined;
		await this.drafts.close();
	}

	/** Pi stores a line for each refresh of the cache, which would take a second Pi's turn off the branch. */
	#stopsWarming(ctx: ExtensionContext): boolean {
		return (this.#active.isEnabled && !this.background.mayStore(ctx)) || this.#isAboutToCompact(ctx);
	}

	/** Whether the next request will start from a draft that is ready. */
	#isAboutToCompact(ctx: ExtensionContext): boolean {
		if (this.drafts.state !== "ready" || this.#wasVetoed) return false;
		return this.#tokensToKeep(ctx, this.moment(ctx, "request")) !== undefined && this.drafts.state === "ready";
	}

	#due(due: Due | undefined, moment: Measured): Due | undefined {
		const wanted = this.#active.pipeline.taps.due(due, moment, this.#active.hostFor);
		return wanted && (moment.tooSmall || moment.isUndone()) ? "hold" : wanted;
	}

	/** The tokens to keep, if a compaction is to run now. Without `takesDraft`, a draft that is ready can wait. */
	#tokensToKeep(ctx: ExtensionContext, moment: Measured, takesDraft = true): number | undefined {
		if (this.#outcome === "stopped" || !this.#compactor.mayCompact(ctx)) return undefined;
		const due = this.#due(undefined, moment);
		if (due === "hold" || this.#compactor.backOff.defers("compact", moment.tokens)) return undefined;
		if (takesDraft && this.drafts.state === "ready") this.drafts.check(moment);
		if (takesDraft && this.drafts.state === "ready") return moment.limits.keepRecentTokens;
		const isWorthwhile = (): boolean => moment.replaceable() > (this.#outcome ? WORTHWHILE_SHARE : 0);
		return due === "compact" && isWorthwhile() ? moment.keepTokens : undefined;
	}

	/** Never throws. Without a checkpoint, the user has been told why. */
	async #compact(ctx: ExtensionContext, trigger: Trigger): Promise<Checkpoint | undefined> {
		const [{ drafts }, { pipeline }, compactor] = [this, this.#active, this.#compactor];
		const isFocused = !!trigger.instructions?.trim();
		if (isFocused) drafts.end("outdated");
		const check = (): void => drafts.check(this.moment(ctx, "request"), trigger.reason === "overflow");
		const line = new ProgressLine(ctx);
		const environment = (): Environment => compactor.environment(this.#active, ctx, trigger.signal, line);
		try {
			const start = environment();
			const half = (await drafts.take(start, check)) ?? (await pipeline.draft(trigger, start));
			// What plugins have read of the history holds for as long as the snapshot does.
			const hasMoved = ctx.sessionManager.getLeafId() !== start.session.mark;
			const checkpoint = await pipeline.finish(half, hasMoved ? environment() : start);
			compactor.backOff.succeeded();
			if (!isFocused) drafts.keep(half, this.gauge.read(ctx.sessionManager).tokens);
			return checkpoint;
		} catch (error) {
			if (trigger.signal?.aborted) {
				if (trigger.reason === "threshold") compactor.backOff.cancelled();
			} else if (!this.#active.signal.aborted) {
				drafts.end("failed");
				unlessEnded(() => compactor.failed(ctx, pipeline, error));
			}
			return undefined;
		} finally {
			line.clear();
		}
	}

	async #onInput(input: InputEvent, ctx: ExtensionContext): Promise<void> {
		// An earlier prompt that has started no run was handled by an extension.
		const queued = this.#incoming.filter(({ streamingBehavior }) => streamingBehavior);
		this.#incoming = [...(ctx.isIdle() ? queued : this.#incoming), input];
		if (!ctx.isIdle()) return;
		this.#outcome = undefined;
		const keepTokens = this.#early?.wouldMissPrompt(ctx)
			? this.#tokensToKeep(ctx, this.moment(ctx, "request"))
			: undefined;
		if (keepTokens !== undefined) await this.#early?.compactWhileIdle(ctx, keepTokens);
	}

	/** Pi's check comes before a message joins the request, and does not always come. */
	async #beforeRequest(messages: AgentMessage[], ctx: ExtensionContext): Promise<AgentMessage[]> {
		this.gauge.sent(messages, ctx.sessionManager);
		if (!this.#early) return messages;
		const moment = this.moment(ctx, "request", []);
		const isLate = this.#tokensToKeep(ctx, moment, this.#early.hasMissed()) !== undefined && !this.#wasVetoed;
		const mayPrepare = !this.#isFirstRequest && !this.background.draftsBetweenRuns(ctx, moment.settings);
		this.#isFirstRequest = false;
		this.#outcome = undefined;
		const firstKeptEntryId = isLate && moment.cut();
		if (!firstKeptEntryId) {
			if (mayPrepare) this.#prepareIfDue(ctx, moment);
			return messages;
		}
		const checkpoint = await this.#compact(ctx, { reason: "threshold", firstKeptEntryId, signal: ctx.signal });
		if (!checkpoint) return messages;
		this.#compactor.notices.add(ctx, outcomeLine(checkpoint));
		if (this.#early.hasFailed(ctx) && this.#compactor.isNew(ROUTE_FAILED))
			this.#compactor.notices.add(ctx, ROUTE_FAILED, "warning");
		this.#onReplaced("used");
		const compacted = this.#boundary.apply(checkpoint, messages, ctx);
		this.gauge.sent(compacted, ctx.sessionManager);
		return compacted;
	}

	#prepareIfDue(ctx: ExtensionContext, moment: Measured): void {
		if (this.#printRun?.mayDraft === false) return;
		if (this.drafts.state || this.#compactor.rivals.wasteDrafts || this.#due(undefined, moment) !== "prepare") return;
		if (this.#compactor.backOff.defers("prepare", moment.tokens) || !this.#compactor.mayCompact(ctx)) return;
		const firstKeptEntryId = moment.replaceable() >= WORTHWHILE_SHARE && moment.cut();
		if (firstKeptEntryId) this.drafts.start(ctx, firstKeptEntryId);
	}

	#onSettled(ctx: ExtensionContext): void {
		this.#isFirstRequest = true;
		this.#outcome = undefined;
		if (!ctx.hasPendingMessages()) this.#incoming = [];
		if (!this.#early) return;
		const whileIdle = (): void => {
			this.#whileIdle = undefined;
			if (!this.#active.signal.aborted && ctx.isIdle()) this.#prepareIfDue(ctx, this.moment(ctx, "idle"));
		};
		this.#whileIdle = () => unlessEnded(whileIdle);
		setTimeout(() => this.#whileIdle?.(), IDLE_DELAY_MS).unref();
	}

	#onCompacted(ctx: ExtensionContext): void {
		const given = this.#given;
		this.#end("compacted");
		this.#wasVetoed = false;
		// Pi finds the event's entry by its text, and so may name an older one.
		const stored = newestFirst(ctx.sessionManager).find((entry) => entry.type === "compaction");
		const { notices, rivals } = this.#compactor;
		const isOurs = typeof given === "object" && stored?.summary === given.summary;
		this.#onReplaced(isOurs ? "used" : "outdated");
		if (typeof given !== "object") return;
		if (isOurs) {
			rivals.used();
			notices.add(ctx, outcomeLine(given));
		} else rivals.unused(ctx, "answered the compaction after us, so our checkpoint was thrown away");
	}

	#onStopped(wasCancelled: boolean, ctx: ExtensionContext): void {
		const isVeto = wasCancelled && this.#given !== "nothing";
		if (isVeto && this.#early?.isAsked)
			this.#compactor.backOff.setBack("compact", this.gauge.read(ctx.sessionManager).tokens);
		// While the settings are broken, the cancel is our own.
		if (isVeto && !this.#compactor.isPaused(ctx)) this.#compactor.rivals.unused(ctx, "cancelled the compaction", 1);
		this.#wasVetoed ||= isVeto;
		this.#end(wasCancelled ? "stopped" : undefined);
	}

	#end(outcome: "compacted" | "stopped" | undefined): void {
		this.#outcome = outcome;
		this.#given = undefined;
		if (this.#early) this.#early.isAsked = false;
	}

	#onReplaced(fate: "used" | "outdated"): void {
		this.drafts.end(fate);
		this.#compactor.backOff.contextReplaced();
	}
}
