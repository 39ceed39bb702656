import log from "../plugins/annotate/log.ts";
import shortReplies from "../plugins/annotate/short-replies.ts";
import userWords from "../plugins/annotate/user-words.ts";
import workingState from "../plugins/annotate/working-state.ts";
import recall from "../plugins/commands/recall.ts";
import neverStranded from "../plugins/summarize/never-stranded.ts";
import branchSummaries from "../plugins/triggers/branch-summaries.ts";
import prepareAhead from "../plugins/triggers/prepare-ahead.ts";
import { definePreset } from "../src/index.ts";

/** The default checkpoint, drafted in the background, with a log, the user's words, the working state and `recall`. */
export default definePreset({
	extends: "default",
	plugins: {
		// Its checkpoint is larger, and on a window of 64k that must not make compactions come twice as often.
		"window-ceiling": { options: { share: 0.12 } },
		// What one command gives back is kept short, in favour of what cannot be had again.
		worktree: { options: { maxChars: 4000 } },
		ladder: { options: { pastDenial: true } },
		"prepare-ahead": prepareAhead,
		"never-stranded": { use: neverStranded, after: "ladder" },
		"instant-tip": false,
		"user-words": { use: userWords, before: "file-lists" },
		"short-replies": { use: shortReplies, before: "file-lists" },
		"working-state": { use: workingState, before: "file-lists", options: { maxChecks: 4 } },
		recall,
		log: { use: log, before: "pins" },
		"branch-summaries": branchSummaries,
	},
});
