import type {
	BeforeAgentStartEventResult,
	ExtensionAPI,
	ExtensionContext,
	SessionBeforeCompactEvent,
} from "@earendil-works/pi-coding-agent";
import { unlessEnded } from "../../../src/index.ts";
import { brokeOff, CONTINUE_MESSAGE, watchManualCompactions } from "../../../src/kit/index.ts";
import { Gate } from "./gate.ts";

/** What is known of the latest run. */
interface AgentRun {
	/** How this plugin delayed its start, if it did. */
	readonly delayed?: "held" | "stopped";
	/** Unknown where manual compactions cannot be watched, and for a stop between two requests. */
	stopper?: "compaction" | "user";
	/** It was aborted before its first request, so its message is saved but not answered. */
	neverAsked?: boolean;
	/** It ended in mid-work, not on an answer or on a tool that waits for the user. */
	unfinished?: boolean;
}

/** Follows runs and manual compactions, holds the one during the other, and resumes what a compaction stopped. */
export class Holder {
	readonly #pi: ExtensionAPI;
	readonly #resumeDelayMs: number;
	#run: AgentRun = {};
	#gate: Gate | undefined;
	#manual: ReturnType<typeof watchManualCompactions>;
	/** A manual compaction has stopped the agent and waits for it to settle. */
	#compactionWaits = false;
	/** What the next run has to take up. */
	#owed: "work" | "answer" | undefined;
	/** Input came since the last run ended. What was queued before that, the user chose to leave. */
	#newInput = false;
	#resumeTimer: NodeJS.Timeout | undefined;

	constructor(pi: ExtensionAPI, resumeDelayMs: number) {
		this.#pi = pi;
		this.#resumeDelayMs = resumeDelayMs;
	}

	get isHolding(): boolean {
		return this.#gate !== undefined;
	}

	follow(sessionCtx: ExtensionContext, until: AbortSignal): void {
		const pi = this.#pi;
		this.#manual = watchManualCompactions(sessionCtx, until, () => {
			this.#run.stopper ??= "compaction";
			this.#compactionWaits = this.#run.stopper === "compaction";
		});
		pi.on("input", () => {
			this.#newInput = true;
		});
		pi.on("before_agent_start", (_event, ctx) => this.#runRequested(ctx));
		pi.on("agent_start", (_event, ctx) => this.#runStarted(ctx));
		pi.on("agent_end", ({ messages }) => {
			this.#run.unfinished = brokeOff(messages.findLast((message) => message.role === "assistant"));
		});
		pi.on("agent_settled", ({ aborted }, ctx) => this.#runSettled(aborted, ctx));
		pi.on("session_before_compact", (event, ctx) => {
			if (event.reason === "manual") return this.#compactionStarted(event, ctx);
			return this.isHolding ? { cancel: true } : undefined;
		});
		const onEnd = ({ reason }: { reason: string }, ctx: ExtensionContext): void => {
			if (reason === "manual") this.#compactionEnded(ctx);
		};
		pi.on("session_compact", onEnd);
		pi.on("session_compact_failed", onEnd);
		until.addEventListener("abort", () => {
			this.#cancelResume();
			this.#gate?.end();
			this.#gate = undefined;
		});
	}

	/** Pi counts a run as active from here, so later messages queue behind the one that waits at the gate. */
	async #runRequested(ctx: ExtensionContext): Promise<BeforeAgentStartEventResult | undefined> {
		const gate = this.#gate;
		const interrupted = this.#owed !== undefined;
		// In the terminal, `ctx.abort()` also discards what other extensions have queued, so the run goes ahead there.
		const stops = this.#compactionWaits && ctx.mode !== "tui" && !this.#manual?.hasBegun;
		this.#run = { delayed: stops ? "stopped" : gate && "held" };
		this.#owed = undefined;
		this.#cancelResume();
		if (stops) ctx.abort();
		if (!gate) return undefined;
		// A run asked for after the summary is somebody else's resumption. An earlier one is about something new.
		const resumes = interrupted && gate.isSummarizing(ctx);
		await gate.opened;
		return resumes && !gate.cancelledByUser ? { message: CONTINUE_MESSAGE } : undefined;
	}

	#runStarted({ signal }: ExtensionContext): void {
		const run = this.#run;
		run.neverAsked = signal?.aborted;
		signal?.addEventListener("abort", () => {
			if (this.#manual) run.stopper ??= "user";
		});
	}

	#runSettled(aborted: boolean, ctx: ExtensionContext): void {
		const run = this.#run;
		if (!aborted || run.stopper === "user") this.#newInput = false;
		if (!aborted || !run.unfinished || run.stopper === "user") return;
		if (run.delayed && run.neverAsked) {
			this.#owed = "answer";
			// Over RPC, cancelling a compaction also aborts the run that was held for it.
			if (run.delayed === "held") this.#resumeSoon(ctx);
			return;
		}
		this.#owed = "work";
		if (run.stopper === "compaction") return;
		// Between two requests there is no signal to listen on. A compaction that caused the stop has begun by then.
		setImmediate(() =>
			unlessEnded(() => {
				if (this.#run !== run || this.#resumeTimer || !ctx.isIdle()) return;
				this.#owed = undefined;
				this.#newInput = false;
			}),
		);
	}

	#compactionStarted(event: SessionBeforeCompactEvent, ctx: ExtensionContext): void {
		this.#compactionWaits = false;
		this.#gate?.end();
		this.#gate = new Gate(event);
		this.#watchGate(this.#gate, ctx, 0);
	}

	/** Pi loses track of a compaction that interrupts another one: it counts as idle, and never reports the end. */
	#watchGate(gate: Gate, ctx: ExtensionContext, delayMs: number): void {
		const check = (): void => {
			if (this.#gate !== gate) return;
			if (ctx.isIdle()) this.#compactionEnded(ctx);
			else this.#watchGate(gate, ctx, this.#resumeDelayMs);
		};
		setTimeout(() => unlessEnded(check), delayMs).unref();
	}

	#compactionEnded(ctx: ExtensionContext): void {
		const gate = this.#gate;
		this.#compactionWaits = false;
		// Whoever cancels the compaction does not want the work to go on by itself. Messages are still answered.
		if (gate?.cancelledByUser && this.#owed === "work") this.#owed = undefined;
		gate?.end();
		void gate?.opened.then(() => {
			if (this.#gate === gate) this.#gate = undefined;
		});
		if (this.#needsRun(ctx)) this.#resumeSoon(ctx);
	}

	#needsRun(ctx: ExtensionContext): boolean {
		return this.#owed !== undefined || (this.#newInput && ctx.hasPendingMessages());
	}

	/** Any run that starts in the meantime cancels this, which is what makes the resumption happen only once. */
	#resumeSoon(ctx: ExtensionContext): void {
		this.#cancelResume();
		this.#resumeTimer = setTimeout(() => {
			this.#resumeTimer = undefined;
			unlessEnded(() => {
				if (!ctx.isIdle()) this.#resumeSoon(ctx);
				else if (this.#needsRun(ctx)) this.#pi.sendMessage(CONTINUE_MESSAGE, { triggerTurn: true });
			});
		}, this.#resumeDelayMs);
	}

	#cancelResume(): void {
		clearTimeout(this.#resumeTimer);
		this.#resumeTimer = undefined;
	}
}
