import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { notify } from "../pi/notices.ts";
import { scopeApi } from "../pi/scoped-api.ts";
import { PluginError } from "../pipeline/errors.ts";
import type { Host, SharedFactory, Subcommand } from "../pipeline/host.ts";
import type { Pipeline } from "../pipeline/pipeline.ts";
import type { Active } from "../schedule/compactor.ts";
import { Scheduler } from "../schedule/scheduler.ts";
import { type PluginCommand, routeCommand } from "./commands/plugin-commands.ts";
import type { Runtime } from "./runtime.ts";

/** The plugins of one pipeline, connected to Pi until `close`. */
export class Connection implements Active {
	readonly pipeline: Pipeline;
	readonly isEnabled: boolean;
	readonly scheduler: Scheduler;
	readonly subcommands = new Map<string, Subcommand>();
	readonly commands = new Map<string, PluginCommand>();
	readonly statusLines: Parameters<Host["status"]>[0][] = [];
	readonly #controller = new AbortController();
	readonly signal: AbortSignal = this.#controller.signal;
	readonly #hosts = new Map<string, Host>();
	readonly #shared = new Map<SharedFactory<unknown>, unknown>();
	readonly #ctx: ExtensionContext;
	readonly #runtime: Runtime;

	constructor(ctx: ExtensionContext, pipeline: Pipeline, runtime: Runtime) {
		this.pipeline = pipeline;
		this.isEnabled = runtime.settings.enabled;
		this.#ctx = ctx;
		this.#runtime = runtime;
		this.scheduler = new Scheduler(this.#apiFor("scheduler"), ctx, runtime.compactor, this);
		// The CLI and the library compact as their caller says, at the cut that a dry run has shown.
		if (this.isEnabled && !runtime.oneShot) this.scheduler.drafts.restore();
		for (const { plugin, connect } of pipeline.taps.connections) {
			try {
				const host = this.hostFor(plugin);
				// A step may be async, and its rejection would end Pi if it were left unhandled.
				Promise.resolve(connect(host.pi, host, ctx)).catch((cause: unknown) =>
					notify(ctx, new PluginError(plugin, "connect", cause).message, "error"),
				);
			} catch (cause) {
				this.close();
				throw new PluginError(plugin, "connect", cause);
			}
		}
	}

	readonly hostFor = (plugin: string): Host => {
		const host = this.#hosts.get(plugin) ?? this.#createHost(plugin);
		this.#hosts.set(plugin, host);
		return host;
	};

	close(): void {
		this.#controller.abort();
	}

	/** While the extension is disabled, plugins still add their commands, but get no events and no tools. */
	#apiFor(plugin: string): ExtensionAPI {
		const registerCommand = (name: string, command: PluginCommand): void => {
			this.commands.set(name, command);
			routeCommand(this.#runtime, name, command.description);
		};
		return {
			...scopeApi(this.#runtime.pi, plugin, this.isEnabled ? this.signal : AbortSignal.abort()),
			registerCommand,
		};
	}

	#createHost(plugin: string): Host {
		const runtime = this.#runtime;
		const { compactor } = runtime;
		const { pipeline, signal, scheduler } = this;
		const host: Host = {
			pi: this.#apiFor(plugin),
			agentDir: runtime.agentDir,
			startedAt: runtime.startedAt,
			oneShot: runtime.oneShot,
			signal,
			settings: () => runtime.settings,
			updateSettings: (changes, ctx) => runtime.updateSettings(changes, ctx),
			mayCompact: (ctx) => compactor.mayCompact(ctx),
			summarize: (ctx, entries, trigger) => compactor.summarize(this, ctx, entries, trigger),
			moment: (ctx) => scheduler.moment(ctx, ctx.isIdle() ? "idle" : "request", []),
			drafting: (ctx) => ({
				state: scheduler.drafts.state,
				betweenRuns: scheduler.background.draftsBetweenRuns(ctx, runtime.settings),
			}),
			background: (ctx, work) => scheduler.background.start(ctx, work),
			run: (ctx, cancel) => pipeline.lend(plugin, compactor.environment(this, ctx, cancel)),
			command: (subcommand) => this.subcommands.set(subcommand.name, subcommand),
			status: (lines) => this.statusLines.push(lines),
			notify,
			warnOnce: (message) => compactor.isNew(message) && notify(this.#ctx, message, "warning"),
			shared: <T>(create: SharedFactory<T>): T => {
				if (!this.#shared.has(create)) this.#shared.set(create, create(host.pi, host));
				return this.#shared.get(create) as T;
			},
		};
		return host;
	}
}
