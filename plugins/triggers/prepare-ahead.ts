import type { ExtensionAPI, ExtensionContext, SessionBoundaryDraft } from "@earendil-works/pi-coding-agent";
import {
	type AgentMessage,
	type Checkpoint,
	changeSince,
	contextTokens,
	type Drafted,
	definePlugin,
	formatCount,
	type Host,
	messageOf,
	NoDraftError,
	piCompaction,
	type Run,
	type SessionMark,
	sessionTarget,
	type Trigger,
} from "../../src/index.ts";
import {
	type Background,
	type Boundary,
	backgroundWork,
	compactionEntry,
	contextGauge,
	findModel,
	type Gauge,
	keepsTooMuch,
	parseTokens,
	shareBefore,
	type Task,
	triggerNow,
	turnBoundary,
	waitingPoint,
} from "../../src/kit/index.ts";

/** What the agent may add while a draft is written: a dozen large turns, or a quarter of a small window. */
const HEADROOM_TOKENS = 32_000;
const HEADROOM_SHARE = 0.25;
/** A run that ends this close to the start is worth drafting for while the cache is warm. */
const NEAR_SHARE = 0.85;
/** A draft that would replace less of the context than this is not worth its price. */
const WORTHWHILE_SHARE = 0.25;
/** After a draft that failed or went stale, the context must grow by this much, doubled each time. */
const RETRY_AFTER_TOKENS = 8000;
/** Long enough for `pi -p` to shut down first, so that it pays for no draft at its end. */
const IDLE_DELAY_MS = 100;

interface Ahead {
	readonly task: Task<Drafted>;
	readonly mark: SessionMark;
	drafted?: Drafted;
}

class PrepareAhead {
	readonly background: Background;
	readonly #pi: ExtensionAPI;
	readonly #host: Host;
	readonly #gauge: Gauge;
	readonly #boundary: Boundary;
	#ahead: Ahead | undefined;
	#setbacks = 0;
	#notBeforeTokens = 0;
	#hasWarned = false;

	constructor(pi: ExtensionAPI, host: Host) {
		this.#pi = pi;
		this.#host = host;
		this.#gauge = host.shared(contextGauge);
		this.#boundary = host.shared(turnBoundary);
		this.background = host.shared(backgroundWork);
		pi.on("context_with_system", async ({ messages }, ctx) => ({ messages: await this.#beforeRequest(messages, ctx) }));
		pi.on("turn_start", ({ turnIndex }, ctx) => {
			// On a one-slot server the agent would only queue behind the draft.
			if (turnIndex > 0 && !this.background.isSerial(ctx)) this.#startIfDue(ctx, 1);
		});
		pi.on("agent_settled", (_event, ctx) => {
			const whileIdle = (): void => void this.background.start(ctx, async () => this.#startWhileIdle(ctx), false);
			if (this.#isDue(ctx, NEAR_SHARE)) setTimeout(whileIdle, IDLE_DELAY_MS).unref();
		});
		pi.on("session_tree", () => this.#reset());
		pi.on("session_compact", () => this.#reset());
	}

	statusLine(ctx: ExtensionContext): string {
		const state = this.#ahead?.drafted ? "; a draft is ready" : this.#ahead ? "; drafting now" : "";
		const when = this.background.isSerial(ctx) ? ", between runs only (the server takes one request at a time)" : "";
		return `Prepare ahead: from ${formatCount(this.#startTokens(ctx))} tokens${when}${state}`;
	}

	/** For a compaction that could not wait: the draft under way, if it serves. */
	async handOver(trigger: Trigger, run: Run): Promise<Drafted | undefined> {
		const ahead = this.#ahead;
		const serves = ahead && !trigger.instructions?.trim() && !changeSince(ahead.mark, run.session);
		if (serves) run.progress("waiting for the prepared draft");
		// If the user cancels meanwhile, the draft goes on and is committed later.
		const drafted = serves ? await run.wait(ahead.task.result) : undefined;
		if (run.signal.aborted) return undefined;
		this.#reset();
		return drafted && !keepsTooMuch(drafted, run) ? drafted : undefined;
	}

	#startTokens(ctx: ExtensionContext): number {
		const settings = this.#host.settings();
		const window = sessionTarget(this.#pi, ctx).model?.contextWindow;
		const { reserveTokens } = piCompaction({ piSettings: this.#pi.getSettings(), model: ctx.model });
		const waitsAt = waitingPoint(settings, window, reserveTokens);
		return Math.min(settings.prepareAtTokens, waitsAt - Math.min(HEADROOM_TOKENS, waitsAt * HEADROOM_SHARE));
	}

	#isDue(ctx: ExtensionContext, share: number): boolean {
		return !this.#ahead && this.#gauge.tokens >= Math.max(this.#startTokens(ctx) * share, this.#notBeforeTokens);
	}

	#startWhileIdle(ctx: ExtensionContext): void {
		if (!this.#host.signal.aborted && ctx.isIdle()) this.#startIfDue(ctx, NEAR_SHARE);
	}

	#startIfDue(ctx: ExtensionContext, share: number): void {
		if (!this.#isDue(ctx, share) || !this.#host.mayCompact(ctx)) return;
		// The gauge still shows the old size between a compaction and the next request.
		const context = ctx.sessionManager.buildSessionProjection().entries;
		const tokens = contextTokens(context);
		const trigger = tokens >= this.#startTokens(ctx) * share && triggerNow(this.#pi, ctx, "background");
		if (!trigger || shareBefore(context, trigger.firstKeptEntryId) < WORTHWHILE_SHARE) return;

		const summarizer = findModel(ctx.modelRegistry, this.#host.settings().model);
		const competes = !summarizer || summarizer.baseUrl === ctx.model?.baseUrl;
		const task = this.background.start(ctx, (signal) => this.#host.draft(ctx, { ...trigger, signal }), competes);
		const ahead: Ahead = { task, mark: ctx.sessionManager.getLeafId() };
		this.#ahead = ahead;
		void task.result.then((drafted) => this.#onDrafted(ahead, drafted, ctx));
	}

	#onDrafted(ahead: Ahead, drafted: Drafted | undefined, ctx: ExtensionContext): void {
		if (this.#ahead !== ahead || this.#host.signal.aborted) return;
		ahead.drafted = drafted;
		if (drafted) {
			this.#boundary.propose(this.#atBoundary);
			return;
		}
		this.#ahead = undefined;
		const { error } = ahead.task;
		if (!error) return;
		this.#setBack();
		// If no summarizer so much as tried, nothing went wrong.
		if (this.#hasWarned || (error instanceof NoDraftError && error.failures.length === 0)) return;
		this.#hasWarned = true;
		const warning = `No checkpoint could be prepared ahead; the conversation is unchanged. ${messageOf(error)}`;
		this.#host.notify(ctx, warning, "warning");
	}

	/** A draft that was finished while no turn ran takes effect with this request. */
	async #beforeRequest(messages: AgentMessage[], ctx: ExtensionContext): Promise<AgentMessage[]> {
		if (!this.#ahead || this.#boundary.isApplied) return messages;
		const { drafted } = this.#ahead;
		// No second compaction can follow before this request, as one can after a turn boundary.
		if (drafted && keepsTooMuch(drafted, this.#host.run(ctx))) this.#reset();
		const checkpoint = await this.#finish(ctx);
		if (!checkpoint) return messages;
		const compacted = this.#boundary.applyToRequest(checkpoint, messages, ctx);
		this.#gauge.measure(compacted, ctx);
		return compacted;
	}

	readonly #atBoundary = async (
		_event: unknown,
		ctx: ExtensionContext,
	): Promise<SessionBoundaryDraft[] | undefined> => {
		const checkpoint = await this.#finish(ctx);
		return checkpoint && [compactionEntry(checkpoint)];
	};

	/** Nothing while the draft is still being written. One that has gone stale is dropped, finished or not. */
	async #finish(ctx: ExtensionContext): Promise<Checkpoint | undefined> {
		const ahead = this.#ahead;
		if (ahead && changeSince(ahead.mark, { branch: ctx.sessionManager.getBranch() })) {
			ahead.task.abort();
			this.#ahead = undefined;
			this.#setBack();
			return undefined;
		}
		if (!ahead?.drafted || !this.#host.mayCompact(ctx)) return undefined;
		const checkpoint = await this.#host.compact(ctx, { ...ahead.drafted.trigger, signal: ctx.signal }, ahead.drafted);
		if (checkpoint || !ctx.signal?.aborted) this.#reset();
		return checkpoint;
	}

	#setBack(): void {
		this.#notBeforeTokens = this.#gauge.tokens + RETRY_AFTER_TOKENS * 2 ** this.#setbacks++;
	}

	#reset(): void {
		// A finished draft's signal stays as it is: the plugins that commit it would take an abort for a cancel.
		if (!this.#ahead?.drafted) this.#ahead?.task.abort();
		this.#ahead = undefined;
		this.#setbacks = this.#notBeforeTokens = 0;
		this.#hasWarned = false;
	}
}

/** Drafts the checkpoint in the background while the agent works, and commits it at the next turn boundary. */
export default definePlugin({
	name: "prepare-ahead",
	apply(hooks) {
		let current: PrepareAhead | undefined;
		hooks.connect.tap((pi, host) => {
			const prepareAhead = new PrepareAhead(pi, host);
			current = prepareAhead;
			host.status((ctx) => [prepareAhead.statusLine(ctx)]);
			host.command({
				name: "prepare-at",
				usage: "<tokens>",
				description: "Set the size at which drafting starts",
				async run(argument, ctx) {
					await host.updateSettings({ prepareAtTokens: parseTokens(argument) }, ctx);
					return prepareAhead.statusLine(ctx);
				},
			});
		});
		hooks.prepared.tap((trigger, run) => current?.handOver(trigger, run));
		hooks.request.tap((request, run) => current?.background.noteSending(request, run));
		hooks.request.tap((request, run) => current?.background.keepPrefix(request, run));
	},
});
