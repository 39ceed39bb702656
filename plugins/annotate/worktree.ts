import { Type } from "typebox";
import { definePlugin, type Run, type SectionDeclaration } from "../../src/index.ts";
import { filesChangedInGit } from "../../src/kit/index.ts";

/** By then the requests are on their way, and Pi has nothing to do but wait. */
const WARM_UP_DELAY_MS = 150;
/** Enough for the opening line and a count of each group, however small the window. */
const LEAST_STATUS_CHARS = 450;
const STATUS: SectionDeclaration = {
	id: "git-status",
	title: "Uncommitted files",
	needs: (run) => run.room(0.015, 8000),
	least: LEAST_STATUS_CHARS,
	reusable: true,
};
const DIFF_SHARE = 0.0625;
/** With less, it would only repeat the names of the files. */
const LEAST_DIFF_CHARS = 400;

let recorder: Promise<typeof import("./worktree/record.ts")> | undefined;

/** On first use, to stay out of Pi's start-up. */
function load(): NonNullable<typeof recorder> {
	recorder ??= import("./worktree/record.ts");
	return recorder;
}

/** Whatever fails here is tried again for the record, which then says why. */
function warmUp(): void {
	load()
		.then((loaded) => loaded.warmUp())
		.catch(() => {});
}

/** Records the uncommitted files and the lines of their diff that the conversation has shown, or says why it cannot. */
export default definePlugin({
	name: "worktree",
	options: Type.Object({
		maxChars: Type.Integer({
			default: 16_000,
			minimum: 0,
			description: "The most characters for the diff and the previews of untracked files. 0 lists the files only.",
		}),
		fullDiff: Type.Boolean({
			default: false,
			description: "Also shows lines that the conversation never showed. Masking can miss a secret among them.",
		}),
	}),
	apply(hooks, options) {
		hooks.provide(filesChangedInGit, async (run) => (await load()).changedFiles(run));
		hooks.summarize.before(() => {
			if (!recorder) setTimeout(warmUp, WARM_UP_DELAY_MS).unref();
		});
		// Git works while the other sections are written.
		hooks.annotate.before(async (_sections, run) => {
			if (run.trigger.reason !== "branch") (await load()).askGit(run);
		});
		hooks.section(STATUS, async (run, room) => (await load()).statusSection(run, room));
		const needs = (run: Run): number => run.room(DIFF_SHARE, options.maxChars);
		hooks.section({ id: "diff", title: "Uncommitted diff", rank: 60, needs, reusable: true }, async (run, room) =>
			room < Math.min(LEAST_DIFF_CHARS, needs(run) || 1)
				? undefined
				: (await load()).diffSection(run, room, options.fullDiff),
		);
	},
});
