import { definePlugin } from "../../src/index.ts";
import { isExtractive } from "../shared/extract/sources.ts";
import { carryWords } from "../shared/user-words/carried-words.ts";

/** Copies the user's messages into the checkpoint word for word, whatever the summarizer made of them. */
export default definePlugin({
	name: "user-words",
	apply(hooks) {
		hooks.annotate.tap((sections, run) => {
			// An extractive text has them in its first section.
			const { body } = isExtractive(run.draft.source) ? { body: "" } : carryWords(run);
			if (!body) return sections;
			return [...sections, { id: "user-words", title: "The user's messages, verbatim", body, budget: body.length }];
		});
	},
});
