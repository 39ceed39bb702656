import { definePlugin } from "../../src/index.ts";
import { askWhichHold, declareDialogue, wordsToOffer } from "../../src/kit/index.ts";

/** Copies the user's messages into the checkpoint word for word, whatever the summarizer made of them. */
export default definePlugin({
	name: "user-words",
	apply(hooks) {
		askWhichHold(hooks, wordsToOffer);
		declareDialogue(hooks, "user-words");
	},
});
