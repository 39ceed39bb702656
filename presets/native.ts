import pins from "../plugins/annotate/pins.ts";
import conversation from "../plugins/collect/conversation.ts";
import previousCheckpoint from "../plugins/collect/previous-checkpoint.ts";
import checkpoint from "../plugins/commit/checkpoint.ts";
import authorship from "../plugins/dedupe/authorship.ts";
import providers from "../plugins/requests/providers.ts";
import requestRepairs from "../plugins/requests/request-repairs.ts";
import responsesCompaction from "../plugins/requests/responses-compaction.ts";
import configuredTarget from "../plugins/summarize/configured-target.ts";
import masking from "../plugins/summarize/masking.ts";
import loopNotice from "../plugins/triggers/loop-notice.ts";
import finishedAnswer from "../plugins/validate/finished-answer.ts";
import { byName, definePreset } from "../src/index.ts";

/** Pi's own timing and summary, on a model of the user's choice, with OpenAI's server-side compaction beside it. */
export default definePreset({
	onFailure: "pi",
	plugins: {
		...byName(
			conversation,
			previousCheckpoint,
			authorship,
			configuredTarget,
			masking,
			finishedAnswer,
			pins,
			checkpoint,
			responsesCompaction,
			requestRepairs,
			providers,
			loopNotice,
		),
		"configured-target": { use: configuredTarget, options: { forSettings: true } },
	},
});
