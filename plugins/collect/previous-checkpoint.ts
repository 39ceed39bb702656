import { definePlugin } from "../../src/index.ts";
import { writtenText } from "../../src/kit/index.ts";

/** Adds the written part of the previous summary, whoever wrote it. Computed sections are made afresh each time. */
export default definePlugin({
	name: "previous-checkpoint",
	skippable: true,
	apply(hooks) {
		hooks.collect.tap((span, { session }) => {
			const entry = session.context[0]?.sourceEntry;
			return entry?.type === "compaction" ? { ...span, previous: writtenText(entry) || undefined } : span;
		});
	},
});
