import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import type { Connection } from "../host/connection.ts";
import type { Runtime } from "../host/runtime.ts";
import { respond } from "./respond.ts";

/** A slash command as a plugin registers it. */
export type PluginCommand = Parameters<ExtensionAPI["registerCommand"]>[1];

/**
 * `registerCommand` for the plugins of one connection. Pi cannot unregister a command, so each use is routed to
 * the plugins in force at that moment, after the settings have been read again.
 */
export function commandRegistrar(
	pi: ExtensionAPI,
	runtime: Runtime,
	connection: Connection,
): ExtensionAPI["registerCommand"] {
	return (name, command) => {
		connection.commands.set(name, command);
		const inForce = (): PluginCommand | undefined => runtime.connection?.commands.get(name);
		pi.registerCommand(name, {
			...command,
			getArgumentCompletions: (typed) => inForce()?.getArgumentCompletions?.(typed) ?? null,
			async handler(argument, ctx) {
				await runtime.refresh(ctx);
				const current = inForce();
				if (current) return current.handler(argument, ctx);
				respond(ctx, runtime.problem ?? `The active preset has no /${name}. See /smart-compaction preset.`, "error");
			},
		});
	};
}
