/** What is in force and why: the plugins by stage, and where each plugin, option and setting came from. */

import { HELPER_HOOKS, STAGES } from "../pipeline/hooks.ts";
import type { Pipeline } from "../pipeline/pipeline.ts";
import type { FailurePolicy } from "../pipeline/plugin.ts";
import type { StepInfo } from "../pipeline/taps.ts";
import { SETTING_NAMES } from "../settings/schema.ts";
import { DEFAULT_SETTINGS, type SettingsSource, sourceOf } from "../settings/sources.ts";
import { oneLine } from "../text/plain-text.ts";
import type { ListedPlugin } from "./plugin-list.ts";
import type { Resolved } from "./resolve.ts";

export interface Sourced {
	readonly name: string;
	readonly value: unknown;
	/** `default`, `flag`, `preset <name>` or the path of a file, which `, models.<provider/id>` may follow. */
	readonly source: string;
}

export interface Description {
	readonly version: 1;
	readonly preset: string;
	readonly onFailure: FailurePolicy;
	readonly layers: readonly string[];
	/** The eight stages, then the other hooks. Steps are in the order in which they run. */
	readonly hooks: readonly { readonly name: string; readonly steps: readonly StepInfo[] }[];
	readonly plugins: readonly {
		readonly name: string;
		readonly source: string;
		readonly use?: string;
		readonly options: readonly Sourced[];
	}[];
	readonly settings: readonly Sourced[];
	/** What has no effect, such as a project's config that is not trusted. */
	readonly skipped: readonly string[];
}

function settingsOf(given: readonly SettingsSource[], { preset, presetSource = "default" }: Resolved): Sourced[] {
	const sources = [{ name: "default", values: DEFAULT_SETTINGS }, { name: presetSource, values: { preset } }, ...given];
	return SETTING_NAMES.map((name) => {
		const source = sourceOf(sources, name);
		return { name, value: source?.values[name] ?? null, source: source?.name ?? "default" };
	});
}

function describePlugin({ name, source, use, options, optionSources }: ListedPlugin): Description["plugins"][number] {
	const sourced = ([name, value]: [string, unknown]) => ({ name, value, source: optionSources[name] ?? "default" });
	return { name, source, use, options: Object.entries(options).map(sourced) };
}

/** As data, for `--json`. The pipeline's composition must come from `compose`. */
export function describePipeline({ composition, taps }: Pipeline, settings: readonly SettingsSource[]): Description {
	const resolved = composition as Resolved;
	const stepsOf = (name: string): StepInfo[] =>
		[`${name}.before`, name, `${name}.after`].flatMap((label) => taps.steps.filter(({ hook }) => hook === label));
	return {
		version: 1,
		preset: resolved.preset,
		onFailure: resolved.onFailure,
		layers: resolved.layers,
		hooks: [...STAGES, ...HELPER_HOOKS, "due", "connect"].map((name) => ({ name, steps: stepsOf(name) })),
		plugins: resolved.plugins.map(describePlugin),
		settings: settingsOf(settings, resolved),
		skipped: resolved.skipped,
	};
}

function stepLabel({ hook, plugin, step }: StepInfo): string {
	const phase = hook.split(".")[1];
	return `${plugin}${step ? `:${step}` : ""}${phase ? ` (${phase})` : ""}`;
}

function valueLine({ name, value, source }: Sourced): string {
	return `${name} ${value === null ? "is not set" : `= ${JSON.stringify(value)}`} (${source})`;
}

/** As text, for a terminal. */
export function renderDescription(description: Description): string {
	const { preset, onFailure, layers, hooks, plugins, settings, skipped } = description;
	const width = Math.max(...hooks.map(({ name }) => name.length));
	const hookLines = hooks.map(
		({ name, steps }) => `  ${name.padEnd(width)}  ${oneLine(steps.map(stepLabel).join(", ")) || "-"}`,
	);
	const pluginLines = plugins.flatMap(({ name, source, use, options }) => [
		`  ${oneLine(`${name}${use ? ` from ${use}` : ""} (${source})`)}`,
		...options.map((option) => `    ${oneLine(valueLine(option))}`),
	]);
	const list = (lines: readonly string[]): string[] => lines.map((line) => `  ${oneLine(line)}`);
	const blocks = [
		[`Preset ${preset}. If a compaction fails, ${onFailure === "pi" ? "Pi's own takes over" : "it is cancelled"}.`],
		["Built from", ...list(layers)],
		["Stages", ...hookLines.slice(0, STAGES.length)],
		["Other hooks", ...hookLines.slice(STAGES.length)],
		["Plugins", ...pluginLines],
		["Settings", ...list(settings.map(valueLine))],
		...(skipped.length > 0 ? [["Not applied", ...list(skipped)]] : []),
	];
	return blocks.map((lines) => lines.join("\n")).join("\n\n");
}
