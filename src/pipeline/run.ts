/** What every tap gets beside its input: the session, and the services of one compaction. */
import type {
	Api,
	AssistantMessage,
	Context,
	Model,
	ModelThinkingLevel,
	SimpleStreamOptions,
	Usage,
} from "@earendil-works/pi-ai";
import type { FailureKind } from "../providers/errors.ts";
import type { Item } from "../session/items.ts";
import type { SessionView } from "../session/view.ts";
import type { Settings } from "../settings/schema.ts";
import type { Draft, Section, Span, Stretch, Verdict } from "./data.ts";
import type { Host } from "./host.ts";
import type { StateSlot } from "./record.ts";
import type { SectionDeclaration } from "./sections.ts";

/** Why a compaction started. `background` means that nobody waits for it, and `branch` that `/tree` leaves one. */
export type Reason = "manual" | "threshold" | "overflow" | "background" | "branch";

/** The request for one compaction. */
export interface Trigger {
	readonly reason: Reason;
	/** The proposed cut. `collect` may move it. */
	readonly firstKeptEntryId: string;
	/** The text after `/compact`. */
	readonly instructions?: string;
	/** Set by `redo`: the session is shown as before its latest checkpoint, and the cut stays whatever a step says. */
	readonly revises?: boolean;
	/** Set by `handoff`: nothing is kept, and the checkpoint is stored in a new session, not in this one. */
	readonly handsOff?: boolean;
	readonly signal?: AbortSignal;
}

/** One model call. */
export interface ModelRequest {
	/** Names the attempt in the status line, in errors and as the draft's source. */
	readonly name: string;
	readonly model: Model<Api>;
	readonly thinkingLevel: ModelThinkingLevel;
	readonly context: Context;
	/** How many leading messages repeat the session's last request. Changing one of them would miss the cache. */
	readonly cachedMessages?: number;
	/** Pi's stream options. If `onPayload` throws, nothing is sent and the call fails as `skipped`. */
	readonly options?: SimpleStreamOptions;
	/** For the whole call. Unless set, only ten minutes of silence, or two hours in all, end it. */
	readonly timeoutMs?: number;
}

/** Why an attempt gave no draft. */
export interface Failure {
	readonly kind: FailureKind;
	readonly attempt: string;
	readonly message: string;
	readonly status?: number;
	/** `provider/id`, for a call that failed. */
	readonly model?: string;
}

/** The outcome of a model call. */
export interface Reply {
	/** Without any reasoning that the model wrote inline. */
	readonly text: string;
	readonly response?: AssistantMessage;
	readonly failure?: Failure;
}

/** The outcome of a model call and its validation: a draft or a failure. */
export interface Attempt extends Reply {
	readonly draft?: Draft;
}

/** What a ladder rung is asked to summarize. */
export interface RungInput {
	readonly stretch: Stretch;
	readonly isLast: boolean;
	/** The running checkpoint that the stretch is folded into. */
	readonly previous?: string;
	/** What the earlier rungs ran into on this stretch. */
	readonly failures: readonly Failure[];
}

/** One step of the attempt ladder. */
export interface Rung {
	readonly name: string;
	/** Called only when the rung's turn comes. Returns nothing if the rung does not apply. */
	build(input: RungInput): Omit<ModelRequest, "name"> | undefined | Promise<Omit<ModelRequest, "name"> | undefined>;
}

/** What the stages before the current one handed on. Values of later stages are empty. */
export interface Outputs {
	readonly span: Span;
	readonly items: readonly Item[];
	readonly stretches: readonly Stretch[];
	readonly draft: Draft;
	readonly sections: readonly Section[];
}

/** `stated` is the user's messages and the previous checkpoint; `work` is the agent's text, calls and their output. */
export type TextKind = "stated" | "work";

/** Creates a value of {@link Run.shared}, and is the key by which it is asked for. */
export type RunFactory<T> = (run: Run) => T;

/** The second argument of every tap. */
export interface Run extends Outputs {
	readonly trigger: Trigger;
	/** The session when this half of the pipeline began; `annotate` and `commit` may see a later one. */
	readonly session: SessionView;
	readonly settings: Settings;
	/** The running extension, as in `connect`. Missing for a branch summary, and in the test kit's `compact`. */
	readonly host: Host | undefined;
	/** The plugins that changed what is to be summarized, and are not `skippable`. Raw messages lack their changes. */
	readonly changedBy: readonly string[];
	/** The sections that this pipeline's plugins have declared. */
	readonly declared: readonly SectionDeclaration[];
	/** Aborted when the user cancels, the session ends or this tap times out. */
	readonly signal: AbortSignal;
	/** The requests sent so far, their summed usage, and what went wrong with them. */
	readonly attempts: number;
	readonly usage: Usage;
	readonly failures: readonly Failure[];
	/** The time spent in the pipeline so far, without any pause between its halves. */
	readonly elapsedMs: number;
	/** This plugin's slot from the latest checkpoint on the branch that has one. */
	readonly state: StateSlot | undefined;
	/** Stores this plugin's slot with the checkpoint. A slot that is not set is carried on unchanged. */
	setState(slot: StateSlot): void;
	/** Adds top-level fields to the compaction entry's `details`. */
	record(details: Readonly<Record<string, unknown>>): void;
	/** What has been recorded so far. */
	readonly recorded: Readonly<Record<string, unknown>>;
	/** One value per compaction and `create` function, for what several steps need. Unlike `draft.data`, no restart keeps it. */
	shared<T>(create: RunFactory<T>): T;
	/** A size in characters: `share` of the session model's window by the provider's count, and at most `ceiling`. */
	room(share: number, ceiling: number): number;
	/** Shows a short phrase, such as "stretch 2/3", in the status line. */
	progress(phrase: string): void;
	/** Tells the user of a problem that does not stop the compaction. */
	warn(message: string): void;
	/** The same, unless this session has been told so already. */
	warnOnce(message: string): void;
	/** Every item of the branch before the cut, compacted ones too, as no `dedupe` or `excerpt` step has changed them. */
	history(): readonly Item[];
	/** Waits for work that has a time limit of its own, without it counting towards this step's. */
	wait<T>(work: Promise<T>): Promise<T>;
	/** Runs the `protect` hook on raw text. */
	facts(text: string, kind?: TextKind): Promise<readonly string[]>;
	/** Runs the `attempts` hook. */
	rungs(): Promise<readonly Rung[]>;
	/** Makes one model call, with the timeout, usage accounting and the `request` hook. Throws only on cancel. */
	complete(request: ModelRequest): Promise<Reply>;
	/** Runs the `validate` stage on a draft. */
	validate(draft: Draft, about?: Pick<Verdict, "response" | "partial">): Promise<Verdict>;
	/** {@link Run.complete}, then {@link Run.validate} on the answer. */
	attempt(request: ModelRequest, partial?: Stretch): Promise<Attempt>;
}
