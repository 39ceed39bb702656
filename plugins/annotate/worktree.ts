import { Type } from "typebox";
import { definePlugin, type Run, type Span } from "../../src/index.ts";
import type { Repository } from "./worktree/git.ts";

/** By then the requests are on their way, and Pi has nothing to do but wait. */
const PREPARE_DELAY_MS = 150;

let recorder: Promise<typeof import("./worktree/record.ts")> | undefined;

/** On first use, to stay out of Pi's start-up. */
function load(): NonNullable<typeof recorder> {
	recorder ??= import("./worktree/record.ts");
	return recorder;
}

/** Records the uncommitted files and a bounded, masked diff of them, or says why it could not. */
export default definePlugin({
	name: "worktree",
	options: Type.Object({
		maxChars: Type.Integer({
			default: 16_000,
			minimum: 0,
			description: "The most characters for the diff and the previews of untracked files. 0 lists the files only.",
		}),
	}),
	apply(hooks, { maxChars }) {
		const timers = new WeakMap<Span, NodeJS.Timeout>();
		const repositories = new WeakMap<Span, Repository>();
		const prepare = async (run: Run): Promise<void> => {
			repositories.set(run.span, await (await load()).prepare(run));
		};
		hooks.summarize.before((_stretches, run) => {
			// Whatever fails here is tried again for the record, which then says why.
			timers.set(run.span, setTimeout(() => void prepare(run).catch(() => {}), PREPARE_DELAY_MS).unref());
		});
		hooks.annotate.tap(async (sections, run) => {
			clearTimeout(timers.get(run.span));
			const { worktreeSections } = await load();
			return [...sections, ...(await worktreeSections(run, maxChars, repositories.get(run.span)))];
		});
	},
});
