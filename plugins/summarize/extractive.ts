import { definePlugin } from "../../src/index.ts";
import { baseOf, extractiveDraft } from "../../src/kit/index.ts";

/** Writes the six sections from the user's words, commands, edits, errors and the latest plan. It calls no model. */
export default definePlugin({
	name: "extractive",
	skippable: true,
	apply(hooks) {
		hooks.summarize.tap((stretches, run) => extractiveDraft(stretches, run, baseOf(run.session.branch), "extractive"));
	},
});
