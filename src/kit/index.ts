/**
 * The helpers that the built-in plugins are made of.
 * @module pi-compaction-pipeline/kit
 */

export { watchManualCompactions } from "../pi/manual-compaction.ts";
export { afterRedraw, CONTINUE_MESSAGE } from "../pi/notices.ts";
export { requestEdits } from "../pi/request-edits.ts";
export { messageForRequest } from "../pi/request-message.ts";
export { resumer } from "../pi/resume.ts";
export { ownText } from "../pipeline/blocks.ts";
export { orphanedSections } from "../pipeline/carried.ts";
export { checkpointRoom, usualRoom } from "../pipeline/sections.ts";
export { withoutComputedBlocks, writtenText } from "../pipeline/written-text.ts";
export { jsonBytes, messagesBytes } from "../providers/bytes.ts";
export { withoutLargeArguments } from "../providers/call-arguments.ts";
export { classify } from "../providers/errors.ts";
export { forProvider, hasImage, replaceImages } from "../providers/images.ts";
export { byteLimitOf, type Lesson, learn, learnByteLimit } from "../providers/learned.ts";
export { refusesQuotedThinking, withoutRecalledThinking, withoutThinking } from "../providers/quoted-thinking.ts";
export { withOutputWithin } from "../providers/request-body.ts";
export { inRoleOrder } from "../providers/role-order.ts";
export { type ProviderRow, type ProviderRules, providerRows, rulesFor } from "../providers/rules.ts";
export { unsentBody } from "../providers/unsent-body.ts";
export {
	type Correction,
	correctionsOf,
	lineageOf,
	type StandingCompaction,
	standingCompactions,
} from "../session/checkpoints.ts";
export { isNearlyFull, limitsOf } from "../session/limits.ts";
export { brokeOff, isSent, newestFirst } from "../session/messages.ts";
export { findModel, modelName } from "../session/models.ts";
export { parseAmount } from "../text/amounts.ts";
export { type Fields, fieldsOf, stringsIn } from "../text/fields.ts";
export { contain } from "../text/markdown.ts";
export { cachedSummary } from "./cached/cached-summary.ts";
export { warmRequest, watchRequests } from "./cached/warm-request.ts";
export { baseOf, extractiveDraft, isExtractive } from "./extract/sources.ts";
export { type LoggedPart, loggedParts } from "./log.ts";
export { registerModelCommand } from "./model-command.ts";
export { piSummary } from "./pi-summary.ts";
export { extensionsNote, pointerTo } from "./prompt/cut-quote.ts";
export { afterSections, type Brief, brief, focusLines, targetWords, withInstruction } from "./prompt/instruction.ts";
export { pack, transcriptBytes } from "./prompt/packing.ts";
export { carriedFacts, protectedFacts, requiredFacts } from "./prompt/protected-facts.ts";
export { containsFact } from "./prompt/removed-facts.ts";
export { renderTranscript } from "./prompt/transcript.ts";
export { transcriptPrompt } from "./prompt/transcript-prompt.ts";
export { isLoop } from "./repetition.ts";
export { entriesKnownTo } from "./secrets/known.ts";
export { isDistinctive, maskerOf } from "./secrets/literals.ts";
export { MASK, maskEach, maskSecrets } from "./secrets/secrets.ts";
export { answerOptions, type LedgerRecord, latestLedger, recordSelfCompact, STATE_SOURCE } from "./self-compact.ts";
export { attemptTimeoutOption, outputAllowance, requestCapacity, summarizerOf, type Target } from "./summarizer.ts";
export { timeSlices } from "./time-slices.ts";
export { commandOf, displayPath, isLookup, pathOf } from "./tools/calls.ts";
export { checksOf, outcomeOf } from "./tools/command-outcome.ts";
export { editedPaths, filesChangedInGit, isEdit } from "./tools/edits.ts";
export {
	canRecall,
	clearedEntries,
	compactedHistory,
	isRecallTaken,
	RECALL_DESCRIPTION,
	RECALL_TOOL,
} from "./tools/recall.ts";
export { attribution, authorship, markAnswered, markSentByExtension, userSideItems } from "./user-words/authors.ts";
export { carryWords, wordsToOffer } from "./user-words/carried-words.ts";
export { maskMessages } from "./user-words/dialogue.ts";
export { declareDialogue } from "./user-words/dialogue-section.ts";
export { askWhichHold, choiceOf, offerMessages } from "./user-words/keep-line.ts";
export { LEDGER_LEGEND, labelled, ledgerOf, passagesFor, stamped } from "./user-words/ledger.ts";
export { selectWords, wordsBudget } from "./user-words/selection.ts";
export { citedMessages, isAmong, type UserMessage, userMessages } from "./user-words/user-messages.ts";
