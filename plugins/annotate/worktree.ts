import { Type } from "typebox";
import { definePlugin, type Run, type Section } from "../../src/index.ts";
import { filesChangedInGit } from "../../src/kit/index.ts";

/** By then the requests are on their way, and Pi has nothing to do but wait. */
const WARM_UP_DELAY_MS = 150;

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
		const record = async (run: Run): Promise<Section[]> =>
			run.trigger.reason === "branch" ? [] : (await load()).worktreeSections(run, options);
		// Git works while the other sections are computed. A failure is met again below.
		hooks.annotate.before((_sections, run) => void run.shared(record).catch(() => {}));
		hooks.annotate.tap(async (sections, run) => [...sections, ...(await run.shared(record))]);
	},
});
