/** The forms of `/smart-compaction` that every preset has. */
import type { ExtensionAPI, ExtensionCommandContext } from "@earendil-works/pi-coding-agent";
import type { Subcommand } from "../host/host.ts";
import type { Runtime } from "../host/runtime.ts";
import { presetForm } from "./preset-form.ts";
import { respond } from "./respond.ts";
import { statusText } from "./status.ts";

function withoutArgument(
	name: string,
	description: string,
	run: (ctx: ExtensionCommandContext) => ReturnType<Subcommand["run"]>,
): Subcommand {
	return {
		name,
		description,
		run(argument, ctx) {
			if (argument) throw new Error(`"${name}" takes no argument.`);
			return run(ctx);
		},
	};
}

/** Confirms a change, with a warning if it left the extension unable to compact. */
function confirm(runtime: Runtime, ctx: ExtensionCommandContext, done: string): string | undefined {
	if (!runtime.problem) return done;
	respond(ctx, `${done} But compaction cannot run: ${runtime.problem}`, "warning");
	return undefined;
}

export function coreForms(pi: ExtensionAPI, runtime: Runtime): Subcommand[] {
	return [
		withoutArgument("status", "Show the settings and the last compaction", (ctx) => statusText(pi, runtime, ctx)),
		withoutArgument("enable", "Let this extension compact", async (ctx) => {
			await runtime.updateSettings({ enabled: true }, ctx);
			return confirm(runtime, ctx, "Smart compaction is enabled.");
		}),
		withoutArgument("disable", "Give compaction back to Pi", async (ctx) => {
			await runtime.updateSettings({ enabled: false }, ctx);
			return "Smart compaction is disabled. Pi compacts by itself.";
		}),
		presetForm(runtime, (ctx, done) => confirm(runtime, ctx, done)),
	];
}
