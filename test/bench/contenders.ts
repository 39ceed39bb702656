import { presets } from "../../presets/index.ts";
import type { BedOptions } from "../bed/standalone.ts";
import { extensionFile } from "../bed/workspace.ts";

export const PI_ALONE = "Pi alone";
export const PRESETS = Object.keys(presets);
export const WITH_PRUNE = "instant with prune";
/** An extension that answers at once, so that only Pi's own part of a compaction is left. */
export const FIXED_TEXT = "A fixed text";
export const CONTENDERS = [PI_ALONE, ...PRESETS];

/** Settings under which no preset compacts or drafts by itself. */
export const NEVER_DUE = { hardLimitTokens: 90_000_000, prepareAtTokens: 90_000_000 };
export const ENDLESS_WINDOW = { contextWindow: 100_000_000 };

const ANSWERS_AT_ONCE = `export default (pi) => pi.on("session_before_compact", ({ preparation }) => {
	const { firstKeptEntryId, tokensBefore } = preparation;
	return { compaction: { summary: "The work went on. ".repeat(1000), firstKeptEntryId, tokensBefore } };
});`;

export function bedOptionsFor(contender: string, settings = {}): BedOptions {
	if (contender === FIXED_TEXT)
		return { ...bedOptionsFor(PI_ALONE), extension: extensionFile(ANSWERS_AT_ONCE, "fixed") };
	if (contender === WITH_PRUNE) {
		const agentFiles = { ".pi-compactionrc.yaml": "plugins: { prune: { use: builtin:prune } }" };
		return { ...bedOptionsFor("instant", settings), agentFiles };
	}
	const ours = contender === PI_ALONE ? { extension: false } : { smartCompaction: { preset: contender, ...settings } };
	return { ...ours, emitTool: false, provider: { keepContent: false } };
}
