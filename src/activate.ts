import { type ExtensionAPI, getAgentDir } from "@earendil-works/pi-coding-agent";
import { presets } from "../presets/index.ts";
import { routeCommand } from "./host/commands/plugin-commands.ts";
import { Runtime, type RuntimeOptions } from "./host/runtime.ts";

/** Starts the extension with the built-in presets. */
export function activate(pi: ExtensionAPI, options: Partial<RuntimeOptions> = {}): Runtime {
	const runtime = new Runtime(pi, { presets, agentDir: getAgentDir(), ...options });
	// The forms are loaded on first use, to stay out of Pi's start-up.
	pi.registerCommand("smart-compaction", {
		description: "Show or change how the conversation is compacted",
		getArgumentCompletions: async (typed) =>
			(await import("./host/commands/smart-compaction.ts")).completeForms(pi, runtime, typed),
		handler: async (line, ctx) =>
			(await import("./host/commands/smart-compaction.ts")).dispatch(pi, runtime, line.trim(), ctx),
	});
	// Known even while no plugin supplies it: Pi would send an unknown command to the model as a prompt.
	routeCommand(pi, runtime, "compaction-model", "Choose the model that writes compaction summaries");
	return runtime;
}
