/** The one draft that is written ahead of its compaction. The session stores it, and what became of it. */
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { notify, showDraft, unlessEnded } from "../pi/notices.ts";
import { NoDraftError } from "../pipeline/errors.ts";
import type { Task } from "../pipeline/host.ts";
import type { Environment, FirstHalf } from "../pipeline/job.ts";
import { draftEntry, type StoredDraft, setupOf, storedForm } from "../pipeline/stored-draft.ts";
import { untilAborted } from "../pipeline/watchdog.ts";
import { defineEntry } from "../session/entries.ts";
import { changeSince, type SessionMark } from "../session/view.ts";
import { messageOf } from "../text/format.ts";
import { sharesServer } from "./background.ts";
import type { Active, Compactor } from "./compactor.ts";
import type { Measured } from "./moment.ts";
import { keepsTooMuch } from "./outgrown.ts";

/** A call that was cut off reports what it used a moment later. */
const LAST_USAGE_MS = 30;
/** Building a draft's request would hold up the agent's. That has left after this long, if not answered sooner. */
const AGENT_FIRST_MS = 100;

/** What became of a background draft. */
export interface DraftFate {
	readonly fate: "used" | "outdated" | "aborted" | "failed";
	/** Of its calls, in dollars. */
	readonly cost: number;
	/** The id of the draft, if the session holds it. */
	readonly draft?: string;
	/** For one that failed: the size of the context then. */
	readonly tokens?: number;
	/** A print run gave up waiting for it. */
	readonly timedOut?: boolean;
}

export const fateEntry = defineEntry<DraftFate>("pi-compaction-draft-fate", 1);

interface Held {
	mark: SessionMark;
	/** Missing until the agent's request has left. */
	setup?: string;
	cost: number;
	/** Set while it is being written. */
	task?: Task<void>;
	stored?: StoredDraft;
	/** Missing after a restart, until a compaction takes the stored draft. */
	half?: FirstHalf;
	/** For the draft of a compaction that may yet be vetoed: the size of the context then. */
	readonly keptAt?: number;
}

export class Drafts {
	readonly #pi: ExtensionAPI;
	readonly #ctx: ExtensionContext;
	readonly #compactor: Compactor;
	readonly #active: Active;
	/** By the user's instructions. Working one out would take the waiting agent a millisecond or two. */
	readonly #setups = new Map<string | undefined, string>();
	#held: Held | undefined;
	#hasWarned = false;
	#fateWritten: Promise<void> | undefined;

	constructor(pi: ExtensionAPI, ctx: ExtensionContext, compactor: Compactor, active: Active) {
		this.#pi = pi;
		this.#ctx = ctx;
		this.#compactor = compactor;
		this.#active = active;
		active.signal.addEventListener("abort", () => void this.close());
	}

	/** Nothing for a draft that is only kept for the next compaction, and does not call for one. */
	get state(): "writing" | "ready" | undefined {
		if (!this.#held || this.#held.keptAt !== undefined) return undefined;
		return this.#held.task ? "writing" : "ready";
	}

	get written(): Promise<void> | undefined {
		return this.#held?.task?.result;
	}

	get #setup(): string {
		const { instructions } = this.#compactor.settings();
		const setup = this.#setups.get(instructions) ?? setupOf(this.#active.pipeline.composition, instructions);
		this.#setups.set(instructions, setup);
		return setup;
	}

	/** Takes up the session's latest draft, unless it has met its fate on any branch. */
	restore(): void {
		const entries = this.#ctx.sessionManager.getEntries();
		const stored = draftEntry.readAll(entries).at(-1);
		if (!stored || fateEntry.readAll(entries).some(({ draft }) => draft === stored.id)) return;
		const { mark, setup, journal } = stored;
		this.#held = { mark, setup, stored, cost: journal.usage.cost.total };
		if (this.#isOutdated(this.#held)) this.end("outdated");
		else showDraft(this.#ctx, "ready");
	}

	start(ctx: ExtensionContext, firstKeptEntryId: string): void {
		const { pipeline, scheduler } = this.#active;
		const held: Held = { mark: ctx.sessionManager.getLeafId(), cost: 0 };
		const write = async (signal: AbortSignal): Promise<void> => {
			const environment = (): Environment =>
				this.#compactor.environment(this.#active, ctx, signal, undefined, (cost) => {
					held.cost += cost;
				});
			if (!ctx.isIdle()) {
				const answered = Promise.withResolvers<void>();
				const stop = this.#pi.on("after_provider_response", () => answered.resolve());
				await untilAborted(Promise.race([answered.promise, sleep(AGENT_FIRST_MS)]), signal).finally(stop);
			}
			const setup = this.#setup;
			Object.assign(held, { mark: ctx.sessionManager.getLeafId(), setup });
			const trigger = { reason: "background", firstKeptEntryId } as const;
			const half = await pipeline.draft({ ...trigger, signal }, environment());
			signal.throwIfAborted();
			// The plugins that commit it would take an abort of its task for a cancel.
			held.half = { ...half, trigger };
			this.#store(held, held.half, setup);
			held.half = await pipeline.writeAhead(held.half, environment());
		};
		const task = scheduler.background.start(ctx, write, sharesServer(ctx, this.#compactor.settings()));
		this.#held = Object.assign(held, { task });
		showDraft(ctx, "writing");
		void task.result.then(() => this.#held === held && unlessEnded(() => this.#onWritten(held, task.error)));
	}

	/** An extension that comes after us can still veto a compaction. Its next try then costs no second summary. */
	keep(half: FirstHalf, keptAt: number): void {
		if (this.#held?.half === half) return;
		this.end("outdated");
		this.#held = { mark: half.mark, setup: this.#setup, cost: 0, half, keptAt };
	}

	/** Drops a draft that has gone stale, or that the context has outgrown. */
	check(moment: Measured, wasRefused = false): void {
		if (!this.#held) return;
		const { half, stored, keptAt } = this.#held;
		const cut = half?.outputs.span.firstKeptEntryId ?? stored?.firstKeptEntryId;
		if (this.#isOutdated(this.#held)) {
			this.end("outdated");
			if (keptAt === undefined) this.#compactor.backOff.setBack("prepare", moment.tokens);
		} else if (moment.tokens > (keptAt ?? Infinity) + moment.limits.keepRecentTokens) {
			this.end("outdated");
		} else if (cut && (keptAt === undefined || wasRefused) && keepsTooMuch(cut, moment, wasRefused)) {
			this.end("outdated");
		}
	}

	/** The draft, once it is written. If the user cancels meanwhile, it goes on and is used later. */
	async take(environment: Environment, check: () => void): Promise<FirstHalf | undefined> {
		check();
		if (this.written) {
			environment.reporter.progress({ phrase: "waiting for the prepared draft" });
			await untilAborted(this.written, environment.signal);
			check();
		}
		const held = this.#held;
		try {
			if (held?.stored) held.half ??= await this.#active.pipeline.resume(held.stored, environment);
		} catch {
			// A plugin's fault shows again in the draft that is written instead.
			environment.signal.throwIfAborted();
			this.end("outdated");
		}
		return this.#held?.half;
	}

	/** A draft that was never finished counts as aborted, unless it failed. */
	end(fate: DraftFate["fate"], about?: Pick<DraftFate, "tokens" | "timedOut">): void {
		const held = this.#release();
		this.#hasWarned &&= fate === "failed";
		if (!held || held.keptAt !== undefined) return;
		const isCutOff = held.task && !held.half;
		const append = (): void => {
			const record = { fate: isCutOff ? "aborted" : fate, cost: held.cost, draft: held.stored?.id, ...about };
			if (this.#active.scheduler.background.mayStore(this.#ctx)) unlessEnded(() => fateEntry.append(this.#pi, record));
		};
		if (isCutOff) this.#fateWritten = sleep(LAST_USAGE_MS).then(append);
		else append();
	}

	/** A stored draft outlives this, and has no fate yet. */
	async close(about?: Pick<DraftFate, "timedOut">): Promise<void> {
		if (this.#held?.stored) this.#release();
		else this.end("outdated", about);
		await this.#fateWritten;
	}

	#release(): Held | undefined {
		const held = this.#held;
		if (this.state) showDraft(this.#ctx, undefined);
		this.#held = undefined;
		held?.task?.abort();
		return held;
	}

	#isOutdated({ mark, setup = this.#setup, stored }: Held): boolean {
		const branch = this.#ctx.sessionManager.getBranch();
		const lacksCut = stored && !branch.some(({ id }) => id === stored.firstKeptEntryId);
		return lacksCut || setup !== this.#setup || !!changeSince(mark, { branch });
	}

	#store(held: Held, half: FirstHalf, setup: string): void {
		try {
			const stored = storedForm(half, randomUUID(), setup);
			draftEntry.append(this.#pi, stored);
			held.stored = stored;
		} catch (error) {
			const message = `The draft will not outlive this Pi, since it cannot be stored: ${messageOf(error)}.`;
			if (this.#compactor.isNew(message)) notify(this.#ctx, message, "warning");
		}
	}

	#onWritten(held: Held, error: unknown): void {
		held.task = undefined;
		if (held.half) showDraft(this.#ctx, "ready");
		else if (error) this.#onFailed(error);
		else this.end("aborted");
	}

	#onFailed(error: unknown): void {
		const { tokens } = this.#active.scheduler.gauge.read(this.#ctx.sessionManager);
		this.#compactor.backOff.setBack("prepare", tokens);
		// If no summarizer so much as tried, nothing went wrong.
		if (error instanceof NoDraftError && error.failures.length === 0) return void this.#release();
		this.end("failed", { tokens });
		const message = `No checkpoint could be prepared ahead; the conversation is unchanged. ${messageOf(error)}`;
		if (!this.#hasWarned) notify(this.#ctx, message, "warning");
		this.#hasWarned = true;
	}
}
