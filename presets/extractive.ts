import shortReplies from "../plugins/annotate/short-replies.ts";
import userWords from "../plugins/annotate/user-words.ts";
import workingState from "../plugins/annotate/working-state.ts";
import recall from "../plugins/commands/recall.ts";
import extractive from "../plugins/summarize/extractive.ts";
import branchSummaries from "../plugins/triggers/branch-summaries.ts";
import { definePreset } from "../src/index.ts";

/** The default pipeline with a summarizer that calls no model. */
export default definePreset({
	extends: "default",
	plugins: {
		"exact-repeats": false,
		stretches: false,
		"cached-conversation": false,
		"structured-tail": false,
		"text-transcript": false,
		ladder: false,
		masking: false,
		"model-command": false,
		extractive: { use: extractive, before: "identifiers" },
		"instant-tip": false,
		"user-words": { use: userWords, before: "file-lists" },
		"short-replies": { use: shortReplies, before: "file-lists" },
		// Sections 2 and 4 already have the results of tests and builds.
		"working-state": { use: workingState, before: "file-lists", options: { checks: false } },
		recall,
		"branch-summaries": branchSummaries,
	},
});
