/** The forms of `/smart-compaction` that every preset has. */
import type { ExtensionCommandContext } from "@earendil-works/pi-coding-agent";
import { setTrust } from "../../config/trust.ts";
import { respond } from "../../pi/notices.ts";
import type { Subcommand } from "../../pipeline/host.ts";
import { suggest } from "../../settings/check.ts";
import { head, plainText } from "../../text/plain-text.ts";
import type { Runtime } from "../runtime.ts";
import { contextText } from "./context.ts";
import { edit } from "./edit.ts";
import { redo } from "./redo.ts";
import { activePreset, composed, statusText } from "./status.ts";
import { undo } from "./undo.ts";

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

const PURPOSES: Readonly<Record<string, string>> = {
	default: "A structured summary, when the context is full",
	instant: "Remembers most, hardly waits, can search the past",
	extractive: "Calls no model",
	native: "Pi's own summary, on a model of your choice",
	"project-state": "A list of rules and open work, at a higher bill",
};

function withPurpose(name: string): string {
	return `${name.padEnd(14)} ${PURPOSES[name] ?? ""}`.trim();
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
			const typed = argument || (await ctx.ui.select(`Preset: ${current}`, rows.map(withPurpose)))?.split(" ", 1)[0];
			if (!typed) return undefined;
			const preset = names.find((name) => name.toLowerCase() === typed.toLowerCase());
			if (!preset) throw new Error(`There is no preset "${head(typed, 40)}". ${suggest(head(typed, 40), names)}`);
			await runtime.updateSettings({ preset }, ctx);
			const note = runtime.settings.enabled ? "" : " It takes effect after /smart-compaction enable.";
			return confirm(runtime, ctx, `Preset: ${activePreset(runtime)}.${note}`);
		},
	};
}

/** The settings that every summary request follows. */
function wishForms(runtime: Runtime): Subcommand[] {
	const form =
		<Value>(
			key: "instructions" | "summaryWords",
			label: string,
			parse: (argument: string) => Value,
		): Subcommand["run"] =>
		async (argument, ctx) => {
			if (argument)
				await runtime.updateSettings({ [key]: /^(?:off|clear)$/i.test(argument) ? undefined : parse(argument) }, ctx);
			return confirm(runtime, ctx, `${label}: ${runtime.settings[key] ?? "not set"}`);
		};
	const words = (argument: string): number => {
		const count = Number(argument.replaceAll(",", ""));
		if (Number.isInteger(count) && count >= 50 && count <= 20_000) return count;
		throw new Error("Give a number of words from 50 to 20,000.");
	};
	const choices = (): string[] => ["off"];
	return [
		{
			name: "instructions",
			usage: "[text|off]",
			description: "Add a wish to every summary request",
			choices,
			run: form("instructions", "Instructions", plainText),
		},
		{
			name: "summary-words",
			usage: "[count|off]",
			description: "Set the length of the summary",
			choices,
			run: form("summaryWords", "Summary words", words),
		},
	];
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
		withoutArgument("context", "Show what fills the context", (ctx) => contextText(runtime, ctx)),
		withoutArgument("show", "Read the latest checkpoint", async (ctx) => (await import("./show.ts")).show(ctx)),
		withoutArgument("edit", "Correct the latest checkpoint", (ctx) => edit(runtime, ctx)),
		{
			name: "redo",
			usage: "[instructions]",
			description: "Write the latest checkpoint again",
			run: (argument, ctx) => redo(runtime, ctx, argument),
		},
		withoutArgument("undo", "Take back the latest compaction", (ctx) => undo(runtime, ctx)),
		{
			name: "handoff",
			usage: "[goal]",
			description: "Go on in a new session, from a checkpoint",
			run: async (goal, ctx) => (await import("./handoff.ts")).handoff(runtime, ctx, goal),
		},
		...wishForms(runtime),
		withoutArgument("pipeline", "Show every step, option and where it was set", async () => {
			const { pipeline } = runtime.requireConnection();
			const { describePipeline, renderDescription } = await import("../../config/describe.ts");
			return renderDescription(describePipeline(pipeline, runtime.settingsSources));
		}),
		withoutArgument("trust", "Load this project's compaction config", (ctx) => answerTrust(runtime, ctx, true)),
		withoutArgument("untrust", "Ignore this project's compaction config", (ctx) => answerTrust(runtime, ctx, false)),
	];
}
