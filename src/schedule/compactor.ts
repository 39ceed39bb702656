/** Runs the pipeline inside Pi: progress, billing, and what happens when it fails. */
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { DeferredNotices, notify, outcomeLine, ProgressLine, unlessEnded } from "../pi/notices.ts";
import type { Checkpoint } from "../pipeline/data.ts";
import { NoDraftError, PluginError } from "../pipeline/errors.ts";
import type { Environment } from "../pipeline/job.ts";
import type { Drafted, Pipeline } from "../pipeline/pipeline.ts";
import type { Trigger } from "../pipeline/run.ts";
import { piCompaction } from "../session/cut.ts";
import { viewSession } from "../session/view.ts";
import type { Settings } from "../settings/schema.ts";
import { messageOf } from "../text/format.ts";
import { BackOff } from "./back-off.ts";

/** A pipeline as it is in force. `signal` aborts when the session ends or another takes its place. */
export interface Active {
	readonly pipeline: Pipeline;
	readonly signal: AbortSignal;
}

function adviceFor(error: unknown): string {
	if (error instanceof PluginError) return "Fix or remove that plugin, or run /smart-compaction disable.";
	if (!(error instanceof NoDraftError))
		return "Run /compact to try again, or /smart-compaction disable to let Pi compact.";
	if (error.failures.at(-1)?.kind === "denied") {
		return "Check the login and quota (/login) or pick another model (/compaction-model), then run /compact.";
	}
	return "Run /compact to try again, pick another model with /compaction-model, or use no model with /smart-compaction preset extractive.";
}

export class Compactor {
	readonly backOff = new BackOff();
	/** Why the latest failed compaction failed. Pi itself learns only that it was cancelled. */
	lastError: unknown;
	readonly #pi: ExtensionAPI;
	readonly #settings: () => Settings;
	readonly #notices: DeferredNotices;

	constructor(pi: ExtensionAPI, settings: () => Settings) {
		this.#pi = pi;
		this.#settings = settings;
		this.#notices = new DeferredNotices(pi);
	}

	isPaused(ctx: ExtensionContext): boolean {
		return this.backOff.isPaused(this.#circumstances(ctx));
	}

	mayCompact(ctx: ExtensionContext): boolean {
		return piCompaction({ piSettings: this.#pi.getSettings(), model: ctx.model }).enabled && !this.isPaused(ctx);
	}

	/** `line` is given for a compaction that the user waits for, and left out for background work. */
	environment(ctx: ExtensionContext, signals: readonly (AbortSignal | undefined)[], line?: ProgressLine): Environment {
		return {
			session: viewSession(this.#pi, ctx),
			settings: this.#settings(),
			signal: AbortSignal.any(signals.filter((signal) => signal !== undefined)),
			reporter: {
				progress: (update) => line?.update(update),
				warn: (message) => (line ? this.#notices.add(ctx, message, "warning") : notify(ctx, message, "warning")),
				// Billed call by call, not with the checkpoint, so that failed and unused drafts count too.
				usage: ({ provider, id }, usage, note) =>
					unlessEnded(() => this.#pi.appendUsage({ kind: "compaction", provider, model: id, usage, note })),
			},
		};
	}

	/** Never throws. Without a checkpoint, the user has been told why. */
	async compact(
		active: Active,
		ctx: ExtensionContext,
		trigger: Trigger,
		given?: Drafted,
	): Promise<Checkpoint | undefined> {
		const { pipeline } = active;
		const line = new ProgressLine(ctx);
		const environment = (): Environment => this.environment(ctx, [active.signal, trigger.signal], line);
		try {
			const start = environment();
			const drafted = given ?? (await pipeline.prepared(trigger, start)) ?? (await pipeline.draft(trigger, start));
			const checkpoint = await pipeline.finish(drafted, environment());
			this.backOff.succeeded();
			this.#notices.add(ctx, outcomeLine(checkpoint));
			return checkpoint;
		} catch (error) {
			if (trigger.signal?.aborted) this.#cancelled(trigger);
			else if (!active.signal.aborted) unlessEnded(() => this.#failed(ctx, pipeline, error));
			return undefined;
		} finally {
			line.clear();
		}
	}

	/** Tells the user that nothing was compacted, and pauses automatic compaction. */
	reportCancel(ctx: ExtensionContext, cause: string, advice = ""): void {
		const seconds = this.backOff.failed(this.#circumstances(ctx)) / 1000;
		const lines = [
			`Compaction cancelled; the conversation is unchanged. ${cause}`,
			`${advice} Automatic compaction pauses for ${seconds} s.`.trim(),
		];
		notify(ctx, lines.join("\n"), "error");
	}

	#cancelled(trigger: Trigger): void {
		if (trigger.reason === "threshold") this.backOff.cancelled();
	}

	#failed(ctx: ExtensionContext, pipeline: Pipeline, error: unknown): void {
		this.lastError = error;
		if (pipeline.composition.onFailure === "cancel") {
			this.reportCancel(ctx, messageOf(error), adviceFor(error));
		} else if (!(error instanceof NoDraftError) || error.failures.length > 0) {
			this.backOff.failed(this.#circumstances(ctx));
			this.#notices.add(ctx, `Leaving this compaction to Pi. ${messageOf(error)}`, "warning");
		}
	}

	#circumstances(ctx: ExtensionContext): string {
		return JSON.stringify([this.#settings(), ctx.model?.provider, ctx.model?.id]);
	}
}
