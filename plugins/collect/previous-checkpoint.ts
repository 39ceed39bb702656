import { Type } from "typebox";
import { definePlugin } from "../../src/index.ts";
import { orphanedSections, writtenText } from "../../src/kit/index.ts";

/** Adds the written part of the previous summary, whoever wrote it. Computed sections are made afresh each time. */
export default definePlugin({
	name: "previous-checkpoint",
	skippable: true,
	options: Type.Object({
		withLog: Type.Boolean({
			default: true,
			description: "Whether its log and the user's messages are summarized too, where no plugin carries them on.",
		}),
	}),
	apply(hooks, { withLog }) {
		hooks.collect.tap((span, run) => {
			const entry = run.session.context[0]?.sourceEntry;
			if (entry?.type !== "compaction") return span;
			return { ...span, previous: writtenText(entry, withLog ? orphanedSections(run) : []) || undefined };
		});
	},
});
