import type { ExtensionAPI, ExtensionContext, SessionBoundaryDraft } from "@earendil-works/pi-coding-agent";
import {
	type AgentMessage,
	definePlugin,
	formatCount,
	type Host,
	piCompaction,
	sessionTarget,
} from "../../src/index.ts";
import {
	type Boundary,
	compactionEntry,
	contextGauge,
	type Gauge,
	modelName,
	piThreshold,
	shareBefore,
	triggerNow,
	turnBoundary,
} from "../../src/kit/index.ts";
import { Calibration } from "./calibrated-threshold/calibration.ts";
import { BASELINE_TOKENS, findThreshold } from "./calibrated-threshold/rule.ts";

class CalibratedThreshold {
	readonly #pi: ExtensionAPI;
	readonly #host: Host;
	readonly #gauge: Gauge;
	readonly #boundary: Boundary;
	readonly #calibration: Calibration;

	constructor(pi: ExtensionAPI, host: Host) {
		this.#pi = pi;
		this.#host = host;
		this.#gauge = host.shared(contextGauge);
		this.#boundary = host.shared(turnBoundary);
		this.#calibration = new Calibration(host.agentDir, host.signal);
		// The scan runs while the model answers, not while Pi starts.
		pi.on("agent_start", (_event, ctx) => this.#calibration.refreshIfOld(ctx.sessionManager.getSessionDir()));
		pi.on("message_end", ({ message }, ctx) => this.#afterMessage(message, ctx));
		host.status(async (ctx) => {
			await this.#calibration.load();
			const threshold = this.#threshold(ctx);
			const value = threshold ? `${formatCount(threshold)} tokens` : "none";
			return [`Calibrated threshold: ${value} (see /smart-compaction calibration)`];
		});
		host.command({
			name: "calibration",
			description: "Show failed edits by context size, and the threshold that follows",
			run: (_argument, ctx) => this.#report(ctx),
		});
	}

	#session(ctx: ExtensionContext): { model: string; piThreshold: number } {
		const { model } = sessionTarget(this.#pi, ctx);
		const { reserveTokens } = piCompaction({ piSettings: this.#pi.getSettings(), model: ctx.model });
		return {
			model: model ? modelName(model) : "",
			piThreshold: piThreshold(model?.contextWindow, reserveTokens),
		};
	}

	/** Nothing unless it comes before Pi's own. */
	#threshold(ctx: ExtensionContext): number | undefined {
		const session = this.#session(ctx);
		const { tokens } = findThreshold(this.#calibration.models.get(session.model) ?? []);
		return tokens !== undefined && tokens < session.piThreshold ? tokens : undefined;
	}

	async #afterMessage({ role }: AgentMessage, ctx: ExtensionContext): Promise<void> {
		if ((role !== "assistant" && role !== "toolResult") || this.#gauge.tokens < BASELINE_TOKENS) return;
		await this.#calibration.load();
		if (this.#gauge.tokens >= (this.#threshold(ctx) ?? Infinity)) this.#boundary.propose(this.#atBoundary);
	}

	readonly #atBoundary = async (
		_event: unknown,
		ctx: ExtensionContext,
	): Promise<SessionBoundaryDraft[] | undefined> => {
		const threshold = this.#threshold(ctx);
		if (!threshold || !this.#gauge.reaches(threshold, ctx) || !this.#host.mayCompact(ctx)) return undefined;
		const trigger = triggerNow(this.#pi, ctx, "threshold");
		if (!trigger) return undefined;
		// If most of the context would stay, as with a tail of huge tool results, the next turn would compact again.
		if (shareBefore(ctx.sessionManager.buildSessionProjection().entries, trigger.firstKeptEntryId) < 0.5)
			return undefined;
		const checkpoint = await this.#host.compact(ctx, trigger);
		return checkpoint && [compactionEntry(checkpoint)];
	};

	async #report(ctx: ExtensionContext): Promise<string> {
		const session = this.#session(ctx);
		await this.#calibration.refresh(ctx.sessionManager.getSessionDir());
		const { calibrationReport } = await import("./calibrated-threshold/report.ts");
		return calibrationReport(this.#calibration, session);
	}
}

/** Compacts at the context size from which this machine's sessions show the model's edits failing more often. */
export default definePlugin({
	name: "calibrated-threshold",
	apply(hooks) {
		hooks.connect.tap((pi, host) => {
			new CalibratedThreshold(pi, host);
		});
	},
});
