import { definePlugin } from "pi-compaction-pipeline";

/** Rejects a summary in which the model left a line that says only "TBD", so that the next attempt runs. */
export default definePlugin({
	name: "no-placeholders",
	apply(hooks) {
		hooks.validate.tap((verdict) =>
			/^TBD$/m.test(verdict.draft.text) ? { ...verdict, problems: [...verdict.problems, "it says TBD"] } : verdict,
		);
	},
});
