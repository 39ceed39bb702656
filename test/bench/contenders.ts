import { presets } from "../../presets/index.ts";
import type { BedOptions } from "../bed/standalone.ts";

export const PI_ALONE = "Pi alone";
export const PRESETS = Object.keys(presets);
export const WITH_PRUNE = "instant with prune";
export const CONTENDERS = [PI_ALONE, ...PRESETS];

/** Settings under which no preset compacts or drafts by itself. */
export const NEVER_DUE = { hardLimitTokens: 90_000_000, prepareAtTokens: 90_000_000 };
export const ENDLESS_WINDOW = { contextWindow: 100_000_000 };

export function bedOptionsFor(contender: string, settings = {}): BedOptions {
	if (contender === WITH_PRUNE) {
		const agentFiles = { ".pi-compactionrc.yaml": "plugins: { prune: { use: builtin:prune } }" };
		return { ...bedOptionsFor("instant", settings), agentFiles };
	}
	const ours = contender === PI_ALONE ? { extension: false } : { smartCompaction: { preset: contender, ...settings } };
	return { ...ours, emitTool: false, provider: { keepContent: false } };
}
