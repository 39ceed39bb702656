/**
 * The public API. The built-in plugins use nothing but this and the kit.
 * @module pi-compaction-pipeline
 */
export { respond, unlessEnded } from "./pi/notices.ts";
export { sessionTarget } from "./pi/snapshot.ts";
export type { Checkpoint, Draft, Passage, Section, Span, Stretch, Verdict } from "./pipeline/data.ts";
export type { Due, DueStep, Moment } from "./pipeline/due.ts";
export { NoDraftError } from "./pipeline/errors.ts";
export type { Connect, Hook, Hooks, ProtectStep, Stage, StageName, Step, StepResult, Tap } from "./pipeline/hooks.ts";
export type { Host, NoticeLevel, SharedFactory, Subcommand, Task } from "./pipeline/host.ts";
export { definePlugin, type FailurePolicy, type Plugin } from "./pipeline/plugin.ts";
export { byName, defineConfig, definePreset, type PluginEntry, type Preset } from "./pipeline/preset.ts";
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
	TextKind,
	Trigger,
} from "./pipeline/run.ts";
export type { SectionDeclaration, SectionStep } from "./pipeline/sections.ts";
export type { StepInfo } from "./pipeline/taps.ts";
export { affordableOutput, type FailureKind, isMinuteLimit } from "./providers/errors.ts";
export { findCut, type PiCompaction, piCompaction, splitAt } from "./session/cut.ts";
export { defineEntry, type EntryType } from "./session/entries.ts";
export { type Item, type ItemKind, itemsOf } from "./session/items.ts";
export type { Limits } from "./session/limits.ts";
export { type AgentMessage, conversationOf, historyOf, type SpanMessage, textOf } from "./session/messages.ts";
export { contextTokens, type Sizes } from "./session/meter.ts";
export { estimatedTokens, reportedTokens } from "./session/size.ts";
export { changeSince, isVirtual, type PiSettings, type SessionMark, type SessionView } from "./session/view.ts";
export { schemaProblems } from "./settings/check.ts";
export { JsonFile } from "./settings/json-file.ts";
export { type Settings, THINKING_LEVELS } from "./settings/schema.ts";
export { formatCost, formatCount, formatDuration, formatTime, messageOf } from "./text/format.ts";
export { scanLines } from "./text/markdown.ts";
export { clip, escapeTags, fence, fitLines, head, oneLine, plainText, shortLine, tail } from "./text/plain-text.ts";
