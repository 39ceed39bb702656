import { Type } from "typebox";
import { definePlugin } from "../../src/index.ts";
import { writtenText } from "../../src/kit/index.ts";

/** Adds the written part of the previous summary, whoever wrote it. Computed sections are made afresh each time. */
export default definePlugin({
	name: "previous-checkpoint",
	skippable: true,
	options: Type.Object({
		withLog: Type.Boolean({
			default: true,
			description: "Whether a log in it is summarized too. The log plugin keeps it instead.",
		}),
	}),
	apply(hooks, { withLog }) {
		hooks.collect.tap((span, { session }) => {
			const entry = session.context[0]?.sourceEntry;
			if (entry?.type !== "compaction") return span;
			return { ...span, previous: writtenText(entry, { withLog }) || undefined };
		});
	},
});
