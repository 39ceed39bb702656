/** What the pipeline needs inside Pi: progress, billing, and what happens when it fails. */
import type { ExtensionAPI, ExtensionContext, SessionEntry } from "@earendil-works/pi-coding-agent";
import { DeferredNotices, notify, ProgressLine, unlessEnded } from "../pi/notices.ts";
import { viewSession } from "../pi/snapshot.ts";
import type { Checkpoint } from "../pipeline/data.ts";
import { NoDraftError, PluginError } from "../pipeline/errors.ts";
import type { Host } from "../pipeline/host.ts";
import type { Environment } from "../pipeline/job.ts";
import type { Pipeline } from "../pipeline/pipeline.ts";
import type { Trigger } from "../pipeline/run.ts";
import { piCompaction } from "../session/cut.ts";
import { isNearlyFull } from "../session/limits.ts";
import { viewOfEntries } from "../session/view.ts";
import type { Settings } from "../settings/schema.ts";
import { messageOf } from "../text/format.ts";
import { BackOff } from "./back-off.ts";
import type { Background } from "./background.ts";
import type { Gauge } from "./gauge.ts";
import { Rivals } from "./rivals.ts";

/** A pipeline as it is in force. `signal` aborts when the session ends or another takes its place. */
export interface Active {
	readonly pipeline: Pipeline;
	readonly signal: AbortSignal;
	readonly isEnabled: boolean;
	readonly scheduler: { readonly gauge: Gauge; readonly background: Background };
	hostFor(plugin: string): Host;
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
	readonly notices: DeferredNotices;
	readonly rivals: Rivals;
	readonly settings: () => Settings;
	readonly #pi: ExtensionAPI;
	readonly #isBroken: () => boolean;
	readonly #told = new Set<string>();

	constructor(pi: ExtensionAPI, settings: () => Settings, isBroken: () => boolean) {
		this.#pi = pi;
		this.settings = settings;
		this.#isBroken = isBroken;
		this.notices = new DeferredNotices(pi);
		this.rivals = new Rivals(this.notices);
	}

	isPaused(ctx: ExtensionContext): boolean {
		return this.backOff.isPaused(() => this.#circumstances(ctx));
	}

	mayCompact(ctx: ExtensionContext): boolean {
		if (!this.settings().enabled || this.#isBroken() || this.isPaused(ctx)) return false;
		return piCompaction({ piSettings: this.#pi.getSettings(), model: ctx.model }).enabled;
	}

	/** True the first time that it is asked about a message. */
	isNew(message: string): boolean {
		return !this.#told.has(message) && !!this.#told.add(message);
	}

	/** `line` is given for a compaction that the user waits for, and `onDraftCost` for a background draft. */
	environment(
		active: Active,
		ctx: ExtensionContext,
		signal: AbortSignal | undefined,
		line?: ProgressLine,
		onDraftCost?: (dollars: number) => void,
	): Environment {
		const { gauge, background } = active.scheduler;
		const session = viewSession(this.#pi, ctx, gauge.read(ctx.sessionManager).meter.sizes);
		const warn = (message: string): void =>
			line ? this.notices.add(ctx, message, "warning") : notify(ctx, message, "warning");
		return {
			session,
			settings: this.settings(),
			signal: AbortSignal.any(signal ? [active.signal, signal] : [active.signal]),
			waitingSince: line?.startedAt,
			hostFor: active.hostFor,
			adapt: line ? undefined : (request) => background.adapt(request, session.model, !!onDraftCost),
			reporter: {
				progress: (update) => line?.update(update),
				warn,
				warnOnce: (message) => this.isNew(message) && warn(message),
				// Billed call by call, not with the checkpoint, so that failed and unused drafts count too.
				usage: ({ provider, id }, usage, note) => {
					onDraftCost?.(usage.cost.total);
					if (!line && !background.mayStore(ctx)) return;
					unlessEnded(() => this.#pi.appendUsage({ kind: "compaction", provider, model: id, usage, note }));
				},
			},
		};
	}

	async summarize(
		active: Active,
		ctx: ExtensionContext,
		entries: readonly SessionEntry[],
		{ instructions, signal }: Pick<Trigger, "instructions" | "signal">,
	): Promise<Checkpoint> {
		const line = new ProgressLine(ctx);
		try {
			// What plugins know of the live session, such as its cached request, is not about these entries.
			const { hostFor: _live, ...live } = this.environment(active, ctx, signal, line);
			const [session, firstKeptEntryId] = viewOfEntries(live.session, entries);
			const environment = { ...live, session };
			const trigger: Trigger = { reason: "branch", firstKeptEntryId, instructions, signal };
			return await active.pipeline.finish(await active.pipeline.draft(trigger, environment), environment);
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

	failed(ctx: ExtensionContext, pipeline: Pipeline, error: unknown): void {
		this.lastError = error;
		if (pipeline.composition.onFailure === "cancel") {
			this.reportCancel(ctx, messageOf(error), adviceFor(error));
		} else if (!(error instanceof NoDraftError) || error.failures.length > 0) {
			this.backOff.failed(this.#circumstances(ctx));
			this.notices.add(ctx, `Leaving this compaction to Pi. ${messageOf(error)}`, "warning");
		}
	}

	#circumstances(ctx: ExtensionContext): string {
		const { tokens, contextWindow = 0 } = ctx.getContextUsage() ?? {};
		// One more try is due before the agent runs out of room, and may end in a stand-in.
		const isFull = !!tokens && isNearlyFull(tokens, contextWindow);
		return JSON.stringify([this.settings(), ctx.model?.provider, ctx.model?.id, isFull]);
	}
}
