/** What a plugin gets from `connect` beside Pi's own API: the means to watch the context, work in the background and talk to the user. */
import type {
	ExtensionAPI,
	ExtensionCommandContext,
	ExtensionContext,
	SessionEntry,
} from "@earendil-works/pi-coding-agent";
import type { Settings } from "../settings/schema.ts";
import type { Checkpoint } from "./data.ts";
import type { Moment } from "./due.ts";
import type { Run, Trigger } from "./run.ts";

/** How loudly to tell the user. Without a UI, warnings and errors go to stderr and the rest nowhere. */
export type NoticeLevel = "info" | "warning" | "error";

/** A form of `/smart-compaction`. */
export interface Subcommand {
	readonly name: string;
	/** What follows the name, such as `<1-100>`. */
	readonly usage?: string;
	readonly description: string;
	/** `help` lists it apart from the everyday commands. */
	readonly tuning?: boolean;
	/** Values to offer when the user completes the argument. */
	choices?(): readonly string[];
	/** Returns the text to show. What it throws is shown with the usage. */
	run(argument: string, ctx: ExtensionCommandContext): string | undefined | Promise<string | undefined>;
}

/** Work in the background. */
export interface Task<T> {
	/** Never rejects: `undefined` stands for a failure, given in `error`, or an abort. */
	readonly result: Promise<T | undefined>;
	readonly signal: AbortSignal;
	readonly error: unknown;
	/** Aborts the work's signal. */
	abort(): void;
}

/** The running extension, as one plugin sees it. */
export interface Host {
	/** Pi's API, as `connect` gets it. */
	readonly pi: ExtensionAPI;
	readonly agentDir: string;
	/** When Pi last loaded its extensions for this session, in epoch milliseconds. A change of preset keeps it. */
	readonly startedAt: number;
	/** Aborted when the session ends or the preset changes. After that, Pi's API and contexts may throw. */
	readonly signal: AbortSignal;
	/**
	 * Set under the CLI and the library, where no request of an agent follows a compaction. `model` is the summarizer that
	 * the caller named, which comes before any stored choice.
	 */
	readonly oneShot?: { readonly model?: string };
	/** The settings as last read: before each run, command and compaction. */
	settings(): Settings;
	/** Writes the given keys to the settings file and applies them. `undefined` removes a key. */
	updateSettings(changes: Partial<Settings>, ctx: ExtensionContext): Promise<void>;
	/** False while Pi's `compaction.enabled` is off, the settings are broken, or a failure calls for a pause. */
	mayCompact(ctx: ExtensionContext): boolean;
	/** Runs the whole pipeline on entries that need not be the context, with the reason `branch`. Throws if it fails. */
	summarize(
		ctx: ExtensionContext,
		entries: readonly SessionEntry[],
		trigger: Pick<Trigger, "instructions" | "signal">,
	): Promise<Checkpoint>;
	/** The context as a `due` step would see it now. */
	moment(ctx: ExtensionContext): Moment;
	/** What has become of a `prepare`, and whether the server lets drafts be written only between runs. */
	drafting(ctx: ExtensionContext): { readonly state: "writing" | "ready" | undefined; readonly betweenRuns: boolean };
	/** Runs model calls that nobody waits for. They give way to the agent on a server that takes one at a time. */
	background<T>(ctx: ExtensionContext, work: (signal: AbortSignal) => Promise<T>): Task<T>;
	/** The services of a run, such as `complete`, for work outside a compaction. */
	run(ctx: ExtensionContext, signal?: AbortSignal): Run;
	/** Adds a form of `/smart-compaction`. */
	command(subcommand: Subcommand): void;
	/** Adds lines to the status that `/smart-compaction` shows. */
	status(lines: (ctx: ExtensionContext) => readonly string[] | Promise<readonly string[]>): void;
	/** Tells the user. It never throws. */
	notify(ctx: ExtensionContext, message: string, level?: NoticeLevel): void;
	/** Warns the user, unless this session has been told so already. */
	warnOnce(message: string): void;
	/** One value per session and `create` function, for what several plugins would otherwise each keep track of. */
	shared<T>(create: SharedFactory<T>): T;
}

/** Creates a value of {@link Host.shared}. */
export type SharedFactory<T> = (pi: ExtensionAPI, host: Host) => T;
