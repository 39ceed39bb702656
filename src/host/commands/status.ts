/** What `/smart-compaction` shows without an argument. */
import type { Usage } from "@earendil-works/pi-ai";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Composed } from "../../config/compose.ts";
import { storedDetails } from "../../pipeline/record.ts";
import { standingCompactions } from "../../session/checkpoints.ts";
import { piCompaction } from "../../session/cut.ts";
import { modelName } from "../../session/models.ts";
import { formatCost, formatCount, formatDuration, messageOf } from "../../text/format.ts";
import type { Runtime } from "../runtime.ts";

const AGE_UNITS = [
	["day", 86_400_000],
	["hour", 3_600_000],
	["minute", 60_000],
] as const;

/** The runtime builds its pipeline from `compose`. */
export function composed({ connection }: Runtime): Composed | undefined {
	return connection?.pipeline.composition as Composed | undefined;
}

export function activePreset(runtime: Runtime): string {
	return composed(runtime)?.preset ?? runtime.settings.preset ?? "default";
}

function age(timestamp: string): string {
	const elapsed = Date.now() - Date.parse(timestamp);
	const [unit, length] = AGE_UNITS.find(([, ms]) => elapsed >= ms) ?? [];
	return unit && length ? new Intl.RelativeTimeFormat("en").format(-Math.floor(elapsed / length), unit) : "just now";
}

function cacheUse({ input, cacheRead, cacheWrite }: Usage): string {
	const sent = input + cacheRead + cacheWrite;
	if (sent === 0) return "no model tokens used";
	return `${Math.floor((100 * cacheRead) / sent)}% of ${formatCount(sent)} input tokens read from the cache`;
}

function lastCompaction(ctx: ExtensionContext): string[] {
	const branch = ctx.sessionManager.getBranch();
	const { entry, revised } = standingCompactions(branch).at(-1) ?? {};
	const wasCompacted = branch.some(({ type }) => type === "compaction");
	if (!entry) return [`Last compaction: ${wasCompacted ? "undone" : "none in this session"}`];
	const heading = `Last compaction: ${age(entry.timestamp)}${revised ? ` (${revised} since)` : ""}`;
	const { pipeline: record, unannounced } = storedDetails(entry) ?? {};
	if (!record) return [`${heading}, by ${entry.fromHook ? "another extension or version" : "Pi"}`];
	const { tokensBefore, tokensAfter, durationMs, usage, reason } = record;
	return [
		`${heading}, ${formatCount(tokensBefore)} → ${formatCount(tokensAfter)} tokens`,
		`  ${formatDuration(durationMs)}${reason === "background" ? " in the background" : ""} · ${formatCost(usage.cost.total)} · ${cacheUse(usage)}`,
		...(unannounced ? ["  Pi could not be asked to run it, so other extensions were not told of it."] : []),
	];
}

function automaticCompaction(runtime: Runtime, ctx: ExtensionContext): string[] {
	if (!piCompaction({ piSettings: runtime.pi.getSettings(), model: ctx.model }).enabled) {
		return ["Automatic compaction: off, because Pi's compaction.enabled is false. /compact still works."];
	}
	if (!runtime.settings.enabled || runtime.problem) return [];
	const now = runtime.connection?.scheduler.moment(ctx, "idle");
	if (now?.tooSmall) return [`Automatic compaction: off. ${now.tooSmall}`];
	if (now?.isUndone())
		return ["Automatic compaction: waits after the undo, until the context has grown or is nearly full"];
	const paused = runtime.compactor.isPaused(ctx);
	return [`Automatic compaction: ${paused ? "paused after a failure or a cancel. /compact tries now." : "on"}`];
}

async function pluginLines(runtime: Runtime, ctx: ExtensionContext): Promise<string[]> {
	const groups = (runtime.connection?.statusLines ?? []).map(async (lines) => {
		try {
			return [...(await lines(ctx))];
		} catch (error) {
			return [`A plugin's status is unavailable: ${messageOf(error)}`];
		}
	});
	return (await Promise.all(groups)).flat();
}

function state({ settings, problem }: Runtime): string {
	if (!settings.enabled) return "disabled; Pi compacts by itself. /smart-compaction enable turns it on.";
	return problem ? "cannot run" : "enabled";
}

export async function statusText(runtime: Runtime, ctx: ExtensionContext): Promise<string> {
	return [
		`Smart compaction: ${state(runtime)}`,
		...(runtime.problem ? [`Problem: ${runtime.problem}`] : []),
		`Preset: ${activePreset(runtime)}`,
		...(composed(runtime)?.skipped ?? []).map((notice) => `  ${notice}`),
		`Session model: ${ctx.model ? modelName(ctx.model) : "none"}`,
		// Broken settings would make the plugins show values that are not in force.
		...(runtime.problem ? [] : await pluginLines(runtime, ctx)),
		...automaticCompaction(runtime, ctx),
		...lastCompaction(ctx),
		`Settings: ${runtime.settingsFile.path}`,
		...runtime.settingsSources
			.slice(1)
			.flatMap(({ name, values }) => (Object.keys(values).length > 0 ? [`  then ${name}`] : [])),
		"More: /smart-compaction help",
	].join("\n");
}
