import { definePlugin } from "../../src/index.ts";
import { extractiveDraft } from "../../src/kit/index.ts";

/** Writes the six sections from the user's words, commands, edits, errors and the latest plan. It calls no model. */
export default definePlugin({
	name: "extractive",
	skippable: true,
	apply(hooks) {
		hooks.summarize.tap((stretches, run) => {
			const latest = run.session.branch.findLast((entry) => entry.type === "compaction");
			return extractiveDraft(stretches, run, latest, "extractive");
		});
	},
});
