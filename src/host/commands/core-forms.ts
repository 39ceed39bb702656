/** The forms of `/smart-compaction` that every preset has. */
import type { ExtensionCommandContext } from "@earendil-works/pi-coding-agent";
import { setTrust } from "../../config/trust.ts";
import { respond } from "../../pi/notices.ts";
import type { Subcommand } from "../../pipeline/host.ts";
import { suggest } from "../../settings/check.ts";
import { head } from "../../text/plain-text.ts";
import type { Runtime } from "../runtime.ts";
import { activePreset, composed, statusText } from "./status.ts";

type Shown = ReturnType<Subcommand["run"]>;

function withoutArgument(name: string, description: string, run: (ctx: ExtensionCommandContext) => Shown): Subcommand {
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

async function answerTrust(runtime: Runtime, ctx: ExtensionCommandContext, trusted: boolean): Promise<Awaited<Shown>> {
	const directory = await setTrust(runtime.agentDir, ctx.cwd, trusted);
	await runtime.refresh(ctx, { recompose: true });
	const ignored = composed(runtime)?.ignored;
	if (!trusted) return confirm(runtime, ctx, `A compaction config in ${directory} is now ignored.`);
	if (!ignored) return confirm(runtime, ctx, `A compaction config in ${directory} may now be loaded and run code.`);
	respond(ctx, `Your answer is saved, but ${ignored.notice}`, "warning");
	return undefined;
}

/** `/smart-compaction preset [name]`. */
function presetForm(runtime: Runtime): Subcommand {
	const names = Object.keys(runtime.presets);
	return {
		name: "preset",
		usage: "[name]",
		description: "Switch to another preset",
		choices: () => names,
		async run(argument, ctx) {
			const current = activePreset(runtime);
			if (!argument && !ctx.hasUI) return `Preset: ${current}\nAvailable: ${names.join(", ")}`;
			// The cursor starts on the first row, so Enter alone keeps the preset.
			const rows = names.toSorted((a, b) => Number(b === current) - Number(a === current));
			const typed = argument || (await ctx.ui.select(`Preset: ${current}`, rows));
			if (!typed) return undefined;
			const preset = names.find((name) => name.toLowerCase() === typed.toLowerCase());
			if (!preset) throw new Error(`There is no preset "${head(typed, 40)}". ${suggest(head(typed, 40), names)}`);
			await runtime.updateSettings({ preset }, ctx);
			const note = runtime.settings.enabled ? "" : " It takes effect after /smart-compaction enable.";
			return confirm(runtime, ctx, `Preset: ${activePreset(runtime)}.${note}`);
		},
	};
}

export function coreForms(runtime: Runtime): Subcommand[] {
	return [
		withoutArgument("status", "Show the settings and the last compaction", (ctx) => statusText(runtime, ctx)),
		withoutArgument("enable", "Let this extension compact", async (ctx) => {
			await runtime.updateSettings({ enabled: true }, ctx);
			return confirm(runtime, ctx, "Smart compaction is enabled.");
		}),
		withoutArgument("disable", "Give compaction back to Pi", async (ctx) => {
			await runtime.updateSettings({ enabled: false }, ctx);
			return "Smart compaction is disabled. Pi compacts by itself.";
		}),
		presetForm(runtime),
		withoutArgument("pipeline", "Show every step, option and where it was set", async () => {
			const { connection, problem, settingsFile } = runtime;
			if (problem || !connection) throw new Error(problem ?? "The session has ended.");
			const { describePipeline, renderDescription } = await import("../../config/describe.ts");
			return renderDescription(describePipeline(connection.pipeline, { file: settingsFile }));
		}),
		withoutArgument("trust", "Load this project's compaction config", (ctx) => answerTrust(runtime, ctx, true)),
		withoutArgument("untrust", "Ignore this project's compaction config", (ctx) => answerTrust(runtime, ctx, false)),
	];
}
