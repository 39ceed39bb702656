import backgroundJobs from "../plugins/annotate/background-jobs.ts";
import fileLists from "../plugins/annotate/file-lists.ts";
import fileSections from "../plugins/annotate/file-sections.ts";
import pins from "../plugins/annotate/pins.ts";
import requestImages from "../plugins/annotate/request-images.ts";
import worktree from "../plugins/annotate/worktree.ts";
import stretches from "../plugins/chunk/stretches.ts";
import byteCeiling from "../plugins/collect/byte-ceiling.ts";
import conversation from "../plugins/collect/conversation.ts";
import previousCheckpoint from "../plugins/collect/previous-checkpoint.ts";
import windowCeiling from "../plugins/collect/window-ceiling.ts";
import instantTip from "../plugins/commands/instant-tip.ts";
import lastCompaction from "../plugins/commands/last-compaction.ts";
import modelCommand from "../plugins/commands/model-command.ts";
import thresholdCommands from "../plugins/commands/threshold-commands.ts";
import checkpoint from "../plugins/commit/checkpoint.ts";
import measurements from "../plugins/commit/measurements.ts";
import authorship from "../plugins/dedupe/authorship.ts";
import exactRepeats from "../plugins/dedupe/exact-repeats.ts";
import terminalNoise from "../plugins/excerpt/terminal-noise.ts";
import thinkingExcerpts from "../plugins/excerpt/thinking-excerpts.ts";
import toolExcerpts from "../plugins/excerpt/tool-excerpts.ts";
import providers from "../plugins/requests/providers.ts";
import requestBytes from "../plugins/requests/request-bytes.ts";
import requestRepairs from "../plugins/requests/request-repairs.ts";
import cachedConversation from "../plugins/summarize/cached-conversation.ts";
import ladder from "../plugins/summarize/ladder.ts";
import masking from "../plugins/summarize/masking.ts";
import structuredTail from "../plugins/summarize/structured-tail.ts";
import textTranscript from "../plugins/summarize/text-transcript.ts";
import headroom from "../plugins/triggers/headroom.ts";
import heldMessages from "../plugins/triggers/held-messages.ts";
import loopNotice from "../plugins/triggers/loop-notice.ts";
import threshold from "../plugins/triggers/threshold.ts";
import finishedAnswer from "../plugins/validate/finished-answer.ts";
import identifiers from "../plugins/validate/identifiers.ts";
import retainedIdentifiers from "../plugins/validate/retained-identifiers.ts";
import sixSections from "../plugins/validate/six-sections.ts";
import substance from "../plugins/validate/substance.ts";
import { byName, definePreset } from "../src/index.ts";

/** A six-section checkpoint by a model, with a computed record of files, worktree and background jobs. */
export default definePreset({
	onFailure: "cancel",
	plugins: byName(
		windowCeiling,
		byteCeiling,
		conversation,
		previousCheckpoint,
		authorship,
		exactRepeats,
		terminalNoise,
		toolExcerpts,
		thinkingExcerpts,
		stretches,
		cachedConversation,
		structuredTail,
		textTranscript,
		ladder,
		masking,
		identifiers,
		finishedAnswer,
		sixSections,
		substance,
		retainedIdentifiers,
		pins,
		fileLists,
		requestImages,
		worktree,
		backgroundJobs,
		fileSections,
		checkpoint,
		measurements,
		modelCommand,
		headroom,
		threshold,
		heldMessages,
		requestBytes,
		requestRepairs,
		providers,
		thresholdCommands,
		lastCompaction,
		loopNotice,
		instantTip,
	),
});
