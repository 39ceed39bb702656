import { definePlugin } from "../../src/index.ts";
import { askWhichHold, carryWords, isExtractive, wordsToOffer } from "../../src/kit/index.ts";

/** Copies the user's messages into the checkpoint word for word, whatever the summarizer made of them. */
export default definePlugin({
	name: "user-words",
	apply(hooks) {
		askWhichHold(hooks, wordsToOffer);
		hooks.annotate.tap((sections, run) => {
			// An extractive text has them in its first section.
			const body = isExtractive(run.draft.source) ? "" : carryWords(run);
			if (!body) return sections;
			return [...sections, { id: "user-words", title: "The user's messages, verbatim", body, budget: body.length }];
		});
	},
});
