/** Every hook that a plugin can tap. `pipeline.ts` calls the stages; `taps.ts` puts tapable behind them. */
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Item } from "../session/items.ts";
import type { Checkpoint, Draft, Section, Span, Stretch, Verdict } from "./data.ts";
import type { DueStep } from "./due.ts";
import type { Host } from "./host.ts";
import type { ModelRequest, Run, RunFactory, Rung, TextKind } from "./run.ts";
import type { SectionDeclaration, SectionStep } from "./sections.ts";

/** What a step returns. Nothing leaves a waterfall's value as it is, and lets a bail hook go on. */
// biome-ignore lint/suspicious/noConfusingVoidType: a step that only observes has no return statement
export type StepResult<Out> = Out | null | undefined | void;

/** A step, sync or async. */
export type Step<In, Out> = (input: In, run: Run) => StepResult<Out> | Promise<StepResult<Out>>;

/** Adds a step. Steps run in the order of their plugins; the optional name shows in the trace and in errors. */
export interface Tap<In, Out> {
	(step: Step<In, Out>): void;
	(name: string, step: Step<In, Out>): void;
}

/** A hook outside the eight stages. */
export interface Hook<In, Out = In> {
	readonly tap: Tap<In, Out>;
}

/** One of the eight stages, or `request`. `before` steps can change its input, and `after` steps its output. */
export interface Stage<In, Out = In> extends Hook<In, Out> {
	readonly before: Tap<In, In>;
	readonly after: Tap<Out, Out>;
}

/** A step of `protect`. */
export type ProtectStep = (text: string, run: Run, kind: TextKind) => ReturnType<Step<string, readonly string[]>>;

/** Called once per session, and again after a change of preset, which removes the earlier call's handlers. */
export type Connect = (pi: ExtensionAPI, host: Host, ctx: ExtensionContext) => void;

/** The first argument of a plugin's `apply`. */
export interface Hooks {
	/** Waterfall. Starts from an empty span at the proposed cut. */
	readonly collect: Stage<Span>;
	/** Waterfall. Starts from every item of the span's messages. */
	readonly dedupe: Stage<readonly Item[]>;
	/** Waterfall. */
	readonly excerpt: Stage<readonly Item[]>;
	/** Bail. If no tap answers, all items form one stretch. */
	readonly chunk: Stage<readonly Item[], readonly Stretch[]>;
	/** Bail. If no tap answers, the compaction fails. */
	readonly summarize: Stage<readonly Stretch[], Draft>;
	/** Waterfall. Runs on every attempt, and on any draft that has not been through it. */
	readonly validate: Stage<Verdict>;
	/** Waterfall. A step that fails costs only its own sections, but an `after` step that fails ends the compaction. */
	readonly annotate: Stage<readonly Section[]>;
	/** Waterfall. Starts from the draft's text and the recorded details. */
	readonly commit: Stage<Checkpoint>;

	/** Waterfall. Says when to compact, several times a turn. */
	readonly due: { tap(step: DueStep): void };
	/** Every tap gets raw text and returns the facts in it that a checkpoint must keep word for word. */
	readonly protect: { tap(step: ProtectStep): void; tap(name: string, step: ProtectStep): void };
	/** Waterfall. The rungs of the attempt ladder, in order. */
	readonly attempts: Hook<readonly Rung[]>;
	/** Waterfall. Every model call, just before it is sent. Its `after` steps see what every tap made of it. */
	readonly request: Stage<ModelRequest>;
	/** Hands the plugin Pi's own API, for events, commands and tools. */
	readonly connect: { tap(connect: Connect): void };
	/** Adds a section at this plugin's place in `annotate`. Declared sections share the checkpoint's room by rank. */
	section(declaration: SectionDeclaration, step: SectionStep): void;
	/**
	 * From now on, `run.shared(key)` gives every plugin what `create` makes. Within `create`, it gives what the plugins
	 * before this one made, so changes compose.
	 */
	provide<T>(key: RunFactory<T>, create: RunFactory<T>): void;
}

/** The stages, in order. */
export const STAGES = ["collect", "dedupe", "excerpt", "chunk", "summarize", "validate", "annotate", "commit"] as const;
export const HELPER_HOOKS = ["protect", "attempts", "request"] as const;

/** The name of a stage. */
export type StageName = (typeof STAGES)[number];
export type HookName = StageName | (typeof HELPER_HOOKS)[number];
export type InputOf<Name extends HookName> = Hooks[Name] extends Hook<infer In, infer _Out> ? In : never;
export type OutputOf<Name extends HookName> = Hooks[Name] extends Hook<infer _In, infer Out> ? Out : never;
