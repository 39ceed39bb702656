import fileLists from "../plugins/annotate/file-lists.ts";
import keptMessages from "../plugins/annotate/kept-messages.ts";
import pins from "../plugins/annotate/pins.ts";
import conversation from "../plugins/collect/conversation.ts";
import previousCheckpoint from "../plugins/collect/previous-checkpoint.ts";
import lastCompaction from "../plugins/commands/last-compaction.ts";
import checkpoint from "../plugins/commit/checkpoint.ts";
import authorship from "../plugins/dedupe/authorship.ts";
import providers from "../plugins/requests/providers.ts";
import requestRepairs from "../plugins/requests/request-repairs.ts";
import cacheShared from "../plugins/summarize/cache-shared.ts";
import masking from "../plugins/summarize/masking.ts";
import noToolChoice from "../plugins/summarize/no-tool-choice.ts";
import piSummarizer from "../plugins/summarize/pi-summarizer.ts";
import projectState from "../plugins/summarize/project-state.ts";
import calibratedThreshold from "../plugins/triggers/calibrated-threshold.ts";
import loopNotice from "../plugins/triggers/loop-notice.ts";
import finishedAnswer from "../plugins/validate/finished-answer.ts";
import retainedIdentifiers from "../plugins/validate/retained-identifiers.ts";
import { byName, definePreset } from "../src/index.ts";

/** High enough that the window's budget alone bounds the lists. */
const EVERY_FILE = 100_000;

/** A project state that is edited after each run, in place of a summary of a summary. */
export default definePreset({
	onFailure: "pi",
	plugins: {
		...byName(conversation, previousCheckpoint, authorship),
		...byName(projectState, cacheShared, piSummarizer, keptMessages, noToolChoice),
		masking: { use: masking, options: { always: true } },
		pins,
		"file-lists": { use: fileLists, options: { maxRead: EVERY_FILE, maxChanged: EVERY_FILE } },
		...byName(finishedAnswer, retainedIdentifiers, checkpoint),
		...byName(calibratedThreshold, lastCompaction, requestRepairs, providers, loopNotice),
	},
});
