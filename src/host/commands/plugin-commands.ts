/** Pi cannot unregister a command, so each use of one is routed to the plugins that are in force at that moment. */
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { respond } from "../../pi/notices.ts";
import type { Runtime } from "../runtime.ts";

/** A slash command as a plugin registers it. */
export type PluginCommand = Parameters<ExtensionAPI["registerCommand"]>[1];

export function routeCommand(runtime: Runtime, name: string, description: string | undefined): void {
	const inForce = (): PluginCommand | undefined => runtime.connection?.commands.get(name);
	runtime.pi.registerCommand(name, {
		description,
		getArgumentCompletions: (typed) => inForce()?.getArgumentCompletions?.(typed) ?? null,
		async handler(argument, ctx) {
			await runtime.refresh(ctx);
			const command = inForce();
			if (command) return command.handler(argument, ctx);
			respond(ctx, runtime.problem ?? `The active preset has no /${name}. See /smart-compaction preset.`, "error");
		},
	});
}
