/** The extension in one Pi session: it keeps the pipeline in step with the settings and answers Pi's compactions. */
import { join } from "node:path";
import type {
	ExtensionAPI,
	ExtensionContext,
	SessionBeforeCompactEvent,
	SessionBeforeCompactResult,
} from "@earendil-works/pi-coding-agent";
import { type ComposeOptions, compose } from "../config/compose.ts";
import { SETTINGS_FILE } from "../config/discovery.ts";
import type { Layer } from "../config/layers.ts";
import { readProjectSettings } from "../config/project-settings.ts";
import { notify } from "../pi/notices.ts";
import type { Host } from "../pipeline/host.ts";
import { Pipeline } from "../pipeline/pipeline.ts";
import type { PresetRegistry } from "../pipeline/preset.ts";
import { Compactor } from "../schedule/compactor.ts";
import { modelName } from "../session/models.ts";
import { JsonFile } from "../settings/json-file.ts";
import { type Settings, settingsSchema } from "../settings/schema.ts";
import {
	assertInForce,
	DEFAULT_SETTINGS,
	merged,
	type SettingsSource,
	sourceOf,
	sourcesIn,
} from "../settings/sources.ts";
import { messageOf } from "../text/format.ts";
import { Connection } from "./connection.ts";
import { TrustPrompt } from "./trust-prompt.ts";

const FLAGS = "flag";

export interface RuntimeOptions {
	readonly presets: PresetRegistry;
	readonly agentDir: string;
	/** Command-line flags, which take precedence over the settings file. */
	readonly overrides?: Partial<Settings>;
	readonly oneShot?: Host["oneShot"];
	/** Configs beside those in files. */
	readonly layers?: readonly Layer[];
}

export class Runtime {
	readonly startedAt = Date.now();
	readonly pi: ExtensionAPI;
	readonly agentDir: string;
	readonly presets: PresetRegistry;
	readonly settingsFile: JsonFile<Settings>;
	readonly compactor: Compactor;
	readonly oneShot: Host["oneShot"];
	settings: Settings = DEFAULT_SETTINGS;
	/** What `settings` is made of, the user's file first. */
	settingsSources: readonly SettingsSource[] = [];
	connection: Connection | undefined;
	/** Why nothing can be compacted, while the settings or the config are broken. */
	problem: string | undefined;
	readonly #overrides: Partial<Settings>;
	readonly #layers: RuntimeOptions["layers"];
	readonly #trustPrompt: TrustPrompt;
	#connectedFor: string | undefined;
	#reportedProblem: string | undefined;
	#refreshing: Promise<void> = Promise.resolve();
	#stopAnswering: (() => void) | undefined;
	#ended = false;

	constructor(pi: ExtensionAPI, { presets, agentDir, overrides = {}, oneShot, layers }: RuntimeOptions) {
		this.pi = pi;
		this.#overrides = overrides;
		this.#layers = layers;
		this.oneShot = oneShot;
		this.presets = presets;
		this.agentDir = agentDir;
		this.settingsFile = new JsonFile(join(agentDir, SETTINGS_FILE), settingsSchema);
		this.compactor = new Compactor(
			pi,
			() => this.settings,
			() => this.problem !== undefined,
		);
		this.#trustPrompt = new TrustPrompt(agentDir, (ctx) => this.#refreshAndReport(ctx, { recompose: true }));

		// The settings are checked at their first use, which keeps the validator out of Pi's start-up.
		pi.on("session_start", (_event, ctx) => this.#refreshAndReport(ctx, { unchecked: true }));
		pi.on("before_agent_start", (_event, ctx) => this.#refreshAndReport(ctx));
		pi.on("model_select", (_event, ctx) => this.#refreshAndReport(ctx));
		const stopLooking = pi.on("agent_start", (_event, ctx) => {
			stopLooking();
			if (this.settings.enabled) this.compactor.rivals.look(ctx);
		});
		pi.on("agent_settled", () => this.compactor.backOff.runEnded());
		pi.on("session_shutdown", async (event, ctx) => {
			this.#ended = true;
			this.#trustPrompt.close();
			await this.connection?.scheduler.shutDown(event, ctx);
			this.connection?.close();
		});
		this.#answerCompactionsLast();
	}

	/** Reads the settings again, and swaps the plugins if the preset changed. A failure becomes `problem`. */
	refresh(ctx: ExtensionContext, { unchecked = false, recompose = false } = {}): Promise<void> {
		this.#refreshing = this.#refreshing.then(async () => {
			try {
				const { agentDir, settingsFile } = this;
				const place = { agentDir, cwd: ctx.cwd, vetoedByPi: !ctx.isProjectTrusted() };
				const model = ctx.model && modelName(ctx.model);
				const own = sourcesIn(settingsFile.path, unchecked ? settingsFile.peek() : await settingsFile.readOwn(), model);
				const flags = sourcesIn(FLAGS, this.#overrides, model);
				const project = await readProjectSettings(place, model).catch((error: unknown) => {
					// `disable` stays a way out while a project's file is broken.
					this.#apply([...own, ...flags]);
					throw error;
				});
				this.#apply([...own, ...project.sources, ...flags]);
				const wanted = JSON.stringify([this.settings.preset, this.settings.enabled, project.ignored]);
				if (recompose || wanted !== this.#connectedFor)
					await this.#connect(ctx, wanted, { ...place, ignoredSettings: project.ignored });
				this.problem = undefined;
			} catch (error) {
				this.problem = messageOf(error);
			}
		});
		return this.#refreshing;
	}

	/** Throws the reason if no plugins are in force. */
	requireConnection(): Connection {
		if (this.problem || !this.connection) throw new Error(this.problem ?? "The session has ended.");
		return this.connection;
	}

	/** Writes to the user's file. Throws `Overridden` if the model's or the project's settings win. */
	async updateSettings(changes: Partial<Settings>, ctx: ExtensionContext): Promise<void> {
		await this.settingsFile.update(changes);
		await this.refresh(ctx);
		assertInForce(changes, this.settingsSources);
	}

	#apply(sources: readonly SettingsSource[]): void {
		this.settingsSources = sources;
		this.settings = merged(sources);
	}

	async #refreshAndReport(ctx: ExtensionContext, options?: Parameters<Runtime["refresh"]>[1]): Promise<void> {
		await this.refresh(ctx, options);
		if (this.problem && this.problem !== this.#reportedProblem && this.settings.enabled) {
			notify(ctx, `Compaction cannot run. ${this.problem}`, "error");
		}
		this.#reportedProblem = this.problem;
	}

	async #connect(ctx: ExtensionContext, wanted: string, place: Omit<ComposeOptions, "presets">): Promise<void> {
		this.connection?.close();
		this.connection = undefined;
		this.#connectedFor = undefined;
		const { presets, settings } = this;
		const namedIn = sourceOf(this.settingsSources, "preset")?.name;
		const presetFile = namedIn === FLAGS ? undefined : namedIn;
		const composition = await compose({ ...place, presets, preset: settings.preset, presetFile, layers: this.#layers });
		const pipeline = new Pipeline(composition);
		if (this.#ended) return;
		if (settings.enabled) this.#trustPrompt.raise(composition.ignored, ctx);
		this.connection = new Connection(ctx, pipeline, this);
		this.#connectedFor = wanted;
		this.#answerCompactionsLast();
	}

	/** Pi calls handlers in order, and plugins need to hear of a compaction before it has run. */
	#answerCompactionsLast(): void {
		this.#stopAnswering?.();
		this.#stopAnswering = this.pi.on("session_before_compact", (event, ctx) =>
			// If this handler threw, Pi would run its own summarizer.
			this.#answer(event, ctx).catch((error: unknown) => {
				notify(ctx, `Compaction cancelled; the conversation is unchanged. ${messageOf(error)}`, "error");
				return { cancel: true };
			}),
		);
	}

	async #answer(
		event: SessionBeforeCompactEvent,
		ctx: ExtensionContext,
	): Promise<SessionBeforeCompactResult | undefined> {
		const { reason, signal } = event;
		await this.refresh(ctx);
		if (!this.settings.enabled || this.compactor.rivals.claim(event, ctx)) return undefined;
		const { connection, compactor, problem } = this;
		const handsOver = connection?.pipeline.composition.onFailure === "pi";
		if (problem || !connection) {
			if (reason !== "threshold" || !compactor.isPaused(ctx))
				compactor.reportCancel(ctx, problem ?? "The session has ended.");
			return { cancel: true };
		}
		const { model } = ctx;
		const compaction = await connection.scheduler.answer(event, ctx);
		// The user chose a model whose settings name another preset, and did not ask for a cancel.
		if (connection.signal.aborted && !this.#ended && ctx.model !== model) return this.#answer(event, ctx);
		if (compaction === "held") return { cancel: true };
		if (compaction) return { compaction };
		return handsOver && !signal.aborted && !connection.signal.aborted ? undefined : { cancel: true };
	}
}
