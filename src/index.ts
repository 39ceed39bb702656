/**
 * The public API. The built-in plugins use nothing else.
 * @module pi-compaction-pipeline
 */
export { respond } from "./commands/respond.ts";
export { byName, defineConfig, definePreset, type PluginEntry, type Preset } from "./config/preset.ts";
export { formatCost, formatCount, formatDuration, formatTime } from "./format.ts";
export type { Host, NoticeLevel, SharedFactory, Subcommand } from "./host/host.ts";
export { unlessEnded } from "./host/notices.ts";
export { scanLines } from "./markdown.ts";
export type {
	AgentMessage,
	Checkpoint,
	Draft,
	Item,
	ItemKind,
	Section,
	Span,
	SpanMessage,
	Stretch,
	Verdict,
} from "./pipeline/data.ts";
export { messageOf, NoDraftError } from "./pipeline/errors.ts";
export type { Connect, Hook, Hooks, Stage, StageName, Step, StepResult, Tap } from "./pipeline/hooks.ts";
export type { Drafted } from "./pipeline/pipeline.ts";
export { definePlugin, type FailurePolicy, type Plugin } from "./pipeline/plugin.ts";
export { affordableOutput, isMinuteLimit } from "./pipeline/provider-error.ts";
export {
	type Layout,
	type PipelineRecord,
	type StateSlot,
	type StoredDetails,
	storedDetails,
	type TraceStep,
} from "./pipeline/record.ts";
export type {
	Attempt,
	Failure,
	ModelRequest,
	Outputs,
	Reason,
	Reply,
	Run,
	RunFactory,
	Rung,
	RungInput,
	Trigger,
} from "./pipeline/run.ts";
export type { StepInfo } from "./pipeline/taps.ts";
export { schemaProblems } from "./schema.ts";
export { findCut, type PiCompaction, piCompaction, splitAt } from "./session/cut.ts";
export { itemsOf } from "./session/items.ts";
export { conversationOf, historyOf, textOf } from "./session/messages.ts";
export { contextTokens, estimatedTokens, reportedTokens } from "./session/size.ts";
export {
	changeSince,
	isVirtual,
	type PiSettings,
	type SessionMark,
	type SessionView,
	sessionTarget,
} from "./session/view.ts";
export { JsonFile } from "./settings/json-file.ts";
export { type Settings, THINKING_LEVELS } from "./settings/schema.ts";
export { clip, escapeTags, fence, fitLines, head, oneLine, plainText, shortLine, tail } from "./text.ts";
