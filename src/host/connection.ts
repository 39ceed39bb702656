import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { notify } from "../pi/notices.ts";
import { scopeApi } from "../pi/scoped-api.ts";
import { PluginError } from "../pipeline/errors.ts";
import type { Host, SharedFactory, Subcommand } from "../pipeline/host.ts";
import type { Pipeline } from "../pipeline/pipeline.ts";
import type { Active } from "../schedule/compactor.ts";
import { type PluginCommand, routeCommand } from "./commands/plugin-commands.ts";
import type { Runtime } from "./runtime.ts";

/** The plugins of one pipeline, connected to Pi until `close`. */
export class Connection implements Active {
	readonly pipeline: Pipeline;
	readonly signal: AbortSignal;
	readonly subcommands = new Map<string, Subcommand>();
	readonly commands = new Map<string, PluginCommand>();
	readonly statusLines: Parameters<Host["status"]>[0][] = [];
	readonly #controller = new AbortController();
	readonly #shared = new Map<SharedFactory<unknown>, unknown>();
	readonly #runtime: Runtime;

	constructor(pipeline: Pipeline, runtime: Runtime) {
		this.pipeline = pipeline;
		this.signal = this.#controller.signal;
		this.#runtime = runtime;
	}

	/** While the extension is disabled, plugins still add their commands, but get no events and no tools. */
	open(pi: ExtensionAPI, ctx: ExtensionContext): void {
		const lifetime = this.#runtime.settings.enabled ? this.signal : AbortSignal.abort();
		const registerCommand = (name: string, command: PluginCommand): void => {
			this.commands.set(name, command);
			routeCommand(pi, this.#runtime, name, command.description);
		};
		for (const { plugin, connect } of this.pipeline.taps.connections) {
			try {
				const api = { ...scopeApi(pi, plugin, lifetime), registerCommand };
				// A step may be async, and its rejection would end Pi if it were left unhandled.
				Promise.resolve(connect(api, this.#hostFor(plugin, api), ctx)).catch((cause: unknown) =>
					notify(ctx, new PluginError(plugin, "connect", cause).message, "error"),
				);
			} catch (cause) {
				this.close();
				throw new PluginError(plugin, "connect", cause);
			}
		}
	}

	close(): void {
		this.#controller.abort();
	}

	#hostFor(plugin: string, api: ExtensionAPI): Host {
		const runtime = this.#runtime;
		const { compactor } = runtime;
		const { pipeline, signal } = this;
		const host: Host = {
			agentDir: runtime.agentDir,
			startedAt: runtime.startedAt,
			oneShot: runtime.oneShot,
			signal,
			settings: () => runtime.settings,
			updateSettings: (changes, ctx) => runtime.updateSettings(changes, ctx),
			mayCompact: (ctx) => runtime.settings.enabled && !runtime.problem && compactor.mayCompact(ctx),
			compact: (ctx, trigger, drafted) => compactor.compact(this, ctx, trigger, drafted),
			draft: async (ctx, trigger) => pipeline.draft(trigger, compactor.environment(ctx, [signal, trigger.signal])),
			run: (ctx, cancel) => pipeline.lend(plugin, compactor.environment(ctx, [signal, cancel])),
			command: (subcommand) => this.subcommands.set(subcommand.name, subcommand),
			status: (lines) => this.statusLines.push(lines),
			notify,
			shared: <T>(create: SharedFactory<T>): T => {
				if (!this.#shared.has(create)) this.#shared.set(create, create(api, host));
				return this.#shared.get(create) as T;
			},
		};
		return host;
	}
}
