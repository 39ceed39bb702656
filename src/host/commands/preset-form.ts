import type { ExtensionCommandContext } from "@earendil-works/pi-coding-agent";
import type { Subcommand } from "../../pipeline/host.ts";
import { suggest } from "../../settings/check.ts";
import { head } from "../../text/plain-text.ts";
import type { Runtime } from "../runtime.ts";
import { activePreset } from "./status.ts";

type Confirm = (ctx: ExtensionCommandContext, done: string) => string | undefined;

/** `/smart-compaction preset [name]`. */
export function presetForm(runtime: Runtime, confirm: Confirm): Subcommand {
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
			return confirm(ctx, `Preset: ${activePreset(runtime)}.${note}`);
		},
	};
}
