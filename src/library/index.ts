/**
 * Compacts and inspects session files outside Pi. The `pi-compaction` command is built on it.
 * @module pi-compaction-pipeline/library
 */
export { type CompactedSession, type CompactOptions, compactSession } from "./compact.ts";
export type { Damage } from "./damage.ts";
export { type CompactionPlan, type PlannedRequest, planCompaction } from "./dry-run.ts";
export { SessionError, type SessionErrorKind } from "./errors.ts";
export type { SetupOptions } from "./headless-pi.ts";
export {
	type ContextPart,
	type InspectOptions,
	inspectSession,
	type PastCompaction,
	type SessionReport,
} from "./inspect.ts";
export type { OpenOptions } from "./open-session.ts";
