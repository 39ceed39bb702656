/** What the fixtures hold, for the script that writes them and the tests that open them. */
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

export const FIXTURES = join(import.meta.dirname, "fixtures");
/** Stands for the scratch directory in which a fixture was written. */
export const ROOT = "/scratch";

export const PRESETS = ["default", "instant", "extractive", "native", "project-state"];
export const RULE = "Never deploy 4f9a2c1e without asking.";
export const FACT = "4f9a2c1e";
export const PIN = "Answer in British English.";
export const RETIRED_PIN = "Use tabs.";
/** What the summarizer, the project state and the agent each say of the work. */
export const WORK = "The parser is half ported.";
export const LOGGED = "Chose integer cents.";
export const DRAFTED = "The parser is ported.";
export const EDITED = "The lexer is next.";
/** What an extension sent, what the user answered through a tool, and what a provider refused. */
export const RELAYED = "The nightly build has failed.";
export const ANSWERED = "Frankfurt only.";
export const REFUSED = "Text that a filter refuses.";
export const CLEARED = "Old output.";
export const LOOP_NOTICE = "Stop rereading";
export const ARTIFACT = "an-encrypted-artifact";
/** When the session behind the calibration file was last changed, in seconds. */
export const PAST_SESSION = { name: "sessions/past/past.jsonl", changedAt: 1_700_000_000 };

export const padded = (text: string) => `${text} ${"and so on ".repeat(220)}`.trim();

/** A bed in which a compaction keeps exactly the last turn, if that is a `padded` one. */
export function bedFor(preset: string) {
	return {
		model: preset === "native" ? ({ provider: "openai", api: "openai-responses" } as const) : {},
		settings: { compaction: { keepRecentTokens: 500 } },
		smartCompaction: { preset },
		agentFiles: { "compaction.json": { model: "other/helper" } },
	};
}

/** A bed in which `prune` soon clears what was read from a.txt. */
export const PRUNING = {
	...bedFor("instant"),
	files: { "a.txt": padded(CLEARED) },
	agentFiles: {
		".pi-compactionrc.json": { plugins: { prune: { use: "builtin:prune", options: { batchTokens: 2000 } } } },
	},
};

export const DRAFTING = { ...bedFor("instant"), smartCompaction: { preset: "instant", prepareAtTokens: 6000 } };

/** One folder for each release that changed a format. */
export const releases = () => readdirSync(FIXTURES);

export function fixture(release: string, name: string, root: string): string {
	return readFileSync(join(FIXTURES, release, name), "utf8").replaceAll(ROOT, root);
}
