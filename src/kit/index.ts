/**
 * The helpers that the built-in plugins are made of.
 * @module pi-compaction-pipeline/kit
 */

export { Boundary } from "../pi/boundary.ts";
export { type ManualCompactions, watchManualCompactions } from "../pi/manual-compaction.ts";
export { afterRedraw, CONTINUE_MESSAGE } from "../pi/notices.ts";
export type { Task } from "../pipeline/host.ts";
export { withoutComputedBlocks, writtenText } from "../pipeline/written-text.ts";
export { jsonBytes, messageBytes, messagesBytes } from "../providers/bytes.ts";
export { forProvider, hasImage, replaceImages } from "../providers/images.ts";
export { byteLimitOf, learnByteLimit } from "../providers/learned.ts";
export { inRoleOrder } from "../providers/role-order.ts";
export { providerRows, rulesFor } from "../providers/rules.ts";
export { unsentBody } from "../providers/unsent-body.ts";
export { Background } from "../schedule/background.ts";
export { Gauge } from "../schedule/gauge.ts";
export { keepsTooMuch } from "../schedule/outgrown.ts";
export { shareBefore } from "../session/cut.ts";
export { limitsOf } from "../session/limits.ts";
export { newestFirst } from "../session/messages.ts";
export { findModel, isSameModel, modelName } from "../session/models.ts";
export { inputTokensOf } from "../session/size.ts";
export { formatExact, parseBytes, parsePercent, parseTokens } from "../text/amounts.ts";
export { type Fields, fieldsOf, stringsIn } from "../text/fields.ts";
export { cachedSummary } from "./cached/cached-summary.ts";
export { type Addition, warmRequest, watchRequests } from "./cached/warm-request.ts";
export { checkpointsOf, EXTRACTIVE, extractiveDraft, isExtractive, STAND_IN, sourceOf } from "./extract/sources.ts";
export { describeModel, INHERIT, registerModelCommand } from "./model-command.ts";
export { piSummary } from "./pi-summary.ts";
export { extensionsNote, pointerTo } from "./prompt/cut-quote.ts";
export {
	checkpointRequest,
	focusLines,
	framedMaterial,
	lengthRule,
	SECTION_BRIEFS,
	SYSTEM_PROMPT,
	targetWords,
	WHOSE_WORDS,
	withInstruction,
} from "./prompt/instruction.ts";
export { MIN_STRETCH_BYTES, pack, transcriptBytes } from "./prompt/packing.ts";
export { FACTS_PLUGIN, factBudget, protectedFacts, requiredFacts } from "./prompt/protected-facts.ts";
export { renderItem, renderTranscript } from "./prompt/transcript.ts";
export { isLoop } from "./repetition.ts";
export { isSecretFile, MASK, maskEach, maskSecrets } from "./secrets/secrets.ts";
export { answerOptions, type LedgerRecord, latestLedger, recordSelfCompact, STATE_SOURCE } from "./self-compact.ts";
export {
	attemptTimeoutOption,
	BYTES_PER_TOKEN,
	outputAllowance,
	requestCapacity,
	summarizerOf,
	type Target,
	withOutputLimit,
} from "./summarizer.ts";
export { timeSlices } from "./time-slices.ts";
export { commandOf, displayPath, isLookup, pathOf } from "./tools/calls.ts";
export { checksOf, endingOf, outcomeOf, verdictOf } from "./tools/command-outcome.ts";
export { editedPaths, filesChangedInGit, isEdit } from "./tools/edits.ts";
export {
	canRecall,
	clearedEntries,
	compactedHistory,
	isRecallTaken,
	RECALL_DESCRIPTION,
	RECALL_TOOL,
} from "./tools/recall.ts";
export {
	attribution,
	authorship,
	QUESTION_TOOLS,
	SOURCE_ENTRY,
	type SourceMark,
	userSideItems,
} from "./user-words/authors.ts";
export { carryWords, wordsToOffer } from "./user-words/carried-words.ts";
export { askWhichHold, choiceOf, type Offer, offerMessages } from "./user-words/keep-line.ts";
export { LEDGER_LEGEND, labelled, ledgerOf, leftOutNote, stamped } from "./user-words/ledger.ts";
export { gapNote, type Quote, selectWords, wordsBudget } from "./user-words/selection.ts";
export {
	everyUserMessage,
	isAmong,
	type UserMessage,
	userMessages,
	withoutRepeats,
} from "./user-words/user-messages.ts";
