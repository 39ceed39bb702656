/** `/smart-compaction edit`. It calls no plugin, so only what the user changed changes, whatever the preset is by now. */
import type { CompactionEntry, ExtensionCommandContext } from "@earendil-works/pi-coding-agent";
import { respond } from "../../pi/notices.ts";
import { type Replacement, replaceCheckpoint } from "../../pi/replace-checkpoint.ts";
import { Journal } from "../../pipeline/journal.ts";
import { storedDetails } from "../../pipeline/record.ts";
import { isNearlyFull } from "../../session/limits.ts";
import { formatCount, messageOf } from "../../text/format.ts";
import type { Runtime } from "../runtime.ts";
import { editorText, readEditorText } from "./edit/editor-text.ts";
import { type Edited, partsOf, withParts } from "./edit/parts.ts";
import { latestCheckpoint, requireIdle, requireUnchanged } from "./revise.ts";

const TITLE = "Edit the checkpoint. What you remove between tags stays out of later ones.";
/** A correction of a few lines is saved however full the context is. */
const SMALL_GROWTH_TOKENS = 200;
const UNCHANGED = "The checkpoint is unchanged.";

/** The tokens that the checkpoint gains. Throws if the context could not take them. */
function growthOf(entry: CompactionEntry, { summary }: Edited, runtime: Runtime, ctx: ExtensionCommandContext): number {
	const { tokens, tokenRatio, model } = runtime.requireConnection().hostFor("edit").run(ctx).session;
	const growth = Math.ceil(((summary.length - entry.summary.length) / 4) * tokenRatio);
	const window = model?.contextWindow ?? 0;
	if (growth <= SMALL_GROWTH_TOKENS || !isNearlyFull(tokens + growth, window)) return growth;
	throw new Error(
		`It would take the context to ${formatCount(tokens + growth)} of ${formatCount(window)} tokens. Shorten it.`,
	);
}

function replacement(entry: CompactionEntry, { summary, places, isTextChanged }: Edited, growth: number): Replacement {
	const details = storedDetails(entry);
	if (!details?.pipeline) return { ...entry, summary };
	const { source, tokensAfter } = details.pipeline;
	// What the checkpoint cost stands with the entry that it was paid for.
	const free = { durationMs: 0, usage: new Journal().usage };
	const pipeline = {
		...details.pipeline,
		...free,
		source: isTextChanged ? "edited" : source,
		tokensAfter: tokensAfter + growth,
	};
	return { ...entry, summary, details: { ...details, ...places, pipeline } };
}

export async function edit(runtime: Runtime, ctx: ExtensionCommandContext): Promise<string> {
	const latest = latestCheckpoint(ctx);
	if (!ctx.hasUI) throw new Error("There is no editor in this mode. Use Pi's terminal or RPC.");
	requireIdle(ctx);
	// Before the user has typed what could not be saved.
	runtime.requireConnection();
	const { entry } = latest;
	const parts = partsOf(entry);
	let typed = await ctx.ui.editor(TITLE, editorText(parts));
	while (typed !== undefined) {
		try {
			const edited = withParts(entry, parts, readEditorText(typed, parts));
			if (edited.corrections.length === 0) return UNCHANGED;
			await ctx.waitForIdle();
			requireUnchanged(latest, ctx);
			const stored = replacement(entry, edited, growthOf(entry, edited, runtime, ctx));
			await replaceCheckpoint(runtime.pi, ctx, "edit", stored, edited.corrections);
			return "The agent now sees your text. /smart-compaction undo brings back the old one.";
		} catch (error) {
			const refusal = `Not saved. ${messageOf(error)}`;
			respond(ctx, refusal, "error");
			const again = await ctx.ui.editor(refusal, typed);
			// A client that sends the same text back would never end.
			typed = again === typed ? undefined : again;
		}
	}
	return UNCHANGED;
}
