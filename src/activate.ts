import { type ExtensionAPI, getAgentDir } from "@earendil-works/pi-coding-agent";
import { presets } from "../presets/index.ts";
import { routeCommand } from "./host/commands/plugin-commands.ts";
import { Runtime, type RuntimeOptions } from "./host/runtime.ts";
import { dropStaleAdvice } from "./host/tool-advice.ts";

/** Starts the extension with the built-in presets. */
export function activate(pi: ExtensionAPI, options: Partial<RuntimeOptions> = {}): Runtime {
	const runtime = new Runtime(pi, { presets, agentDir: getAgentDir(), ...options });
	dropStaleAdvice(pi);
	// The forms are loaded on first use, to stay out of Pi's start-up.
	const forms = () => import("./host/commands/smart-compaction.ts");
	pi.registerCommand("smart-compaction", {
		description: "Show or change how the conversation is compacted",
		getArgumentCompletions: async (typed) => (await forms()).completeForms(runtime, typed),
		handler: async (line, ctx) => (await forms()).dispatch(runtime, line.trim(), ctx),
	});
	// Known even while no plugin supplies it: Pi would send an unknown command to the model as a prompt.
	routeCommand(runtime, "compaction-model", "Choose the model that writes compaction summaries");
	return runtime;
}
