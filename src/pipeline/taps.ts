/** Puts tapable behind the hooks. One interceptor times every step, stops it if it hangs, and names it in errors. */
import { AsyncSeriesBailHook, AsyncSeriesWaterfallHook, SyncWaterfallHook } from "tapable";
import { messageOf } from "../text/format.ts";
import { withBlocks } from "./blocks.ts";
import type { Section, Span } from "./data.ts";
import type { Due, DueStep, Moment } from "./due.ts";
import { assertNoGap, changesMaterial } from "./effects.ts";
import { PluginError } from "./errors.ts";
import {
	type Connect,
	HELPER_HOOKS,
	type HookName,
	type Hooks,
	type InputOf,
	type OutputOf,
	type ProtectStep,
	STAGES,
	type Step,
} from "./hooks.ts";
import type { Host } from "./host.ts";
import type { Job } from "./job.ts";
import type { PluginInstance } from "./plugin.ts";
import type { RunFactory, TextKind } from "./run.ts";
import { type SectionDeclaration, type SectionStep, shareOut, writeSection } from "./sections.ts";
import { checkShape } from "./shapes.ts";
import { Watchdog } from "./watchdog.ts";

const DEFAULT_STEP_TIMEOUT_MS = 30_000;
const BAIL_HOOKS: ReadonlySet<HookName> = new Set(["chunk", "summarize"]);

type Phase = "before" | "tap" | "after";
type HostFor = (plugin: string) => Host;
type Tapable = AsyncSeriesWaterfallHook<[unknown, Job]> | AsyncSeriesBailHook<[unknown, Job], unknown>;

/** A step as listings and traces show it. */
export interface StepInfo {
	/** For example `annotate` or `annotate.before`. */
	readonly hook: string;
	readonly plugin: string;
	readonly step?: string;
}

function labelOf(name: HookName, phase: Phase): string {
	return phase === "tap" ? name : `${name}.${phase}`;
}

function isSkippable({ skippable, plugin }: PluginInstance): boolean {
	return skippable ?? plugin.skippable ?? false;
}

async function intercept(
	instance: PluginInstance,
	info: StepInfo,
	step: Step<unknown, unknown>,
	input: unknown,
	job: Job,
): Promise<unknown> {
	const watchdog = new Watchdog(instance.timeoutMs ?? DEFAULT_STEP_TIMEOUT_MS, job.signal);
	const startedAt = performance.now();
	let problem: string | undefined;
	try {
		const run = job.runFor(instance.name, watchdog);
		const [shown, restore] = withBlocks(info.hook, input);
		const returned = await watchdog.watch(() => step(shown, run));
		// tapable would bail on null.
		if (returned === undefined || returned === null) return undefined;
		checkShape(info.hook, returned);
		const holdsCut = info.hook === "collect.before" && job.holdsCut;
		const output = holdsCut ? { ...returned, firstKeptEntryId: run.trigger.firstKeptEntryId } : restore(returned);
		if (info.hook.startsWith("collect")) assertNoGap(input as Span, output as Span, run.session);
		const { changedBy } = job.journal;
		if (!isSkippable(instance) && !changedBy.includes(info.plugin) && changesMaterial(info.hook, input, output)) {
			changedBy.push(info.plugin);
		}
		return output;
	} catch (cause) {
		job.signal.throwIfAborted();
		problem = messageOf(cause);
		const hook = info.step ? `${info.hook} (step "${info.step}")` : info.hook;
		const error = cause instanceof PluginError ? cause : new PluginError(info.plugin, hook, cause);
		// An `after` step may be there to scrub the sections, so they must not go on without it.
		if (info.hook !== "annotate" && info.hook !== "annotate.before") throw error;
		job.reporter.warn(`${error.message}. Its section was left out.`);
		return undefined;
	} finally {
		job.journal.trace(info, performance.now() - startedAt, problem);
	}
}

/** The hooks of one pipeline, tapped by its plugins. */
export class Taps {
	readonly steps: StepInfo[] = [];
	readonly connections: { readonly plugin: string; readonly connect: Connect }[] = [];
	/** What plugins put in the place of a shared value's own function, in their order. */
	readonly provided: { key: RunFactory<unknown>; plugin: string; create: RunFactory<unknown> }[] = [];
	readonly #sections = new Map<SectionDeclaration, (left: number, job: Job) => Promise<unknown>>();
	readonly #hooks = new Map<string, Tapable>();
	readonly #due = new SyncWaterfallHook<[Due | undefined, Moment, HostFor]>(["due", "moment", "hostFor"]);
	/** Each sees only the text, and returns only its own finds. */
	readonly #finders: ((text: string, kind: TextKind, job: Job) => Promise<unknown>)[] = [];
	readonly #skippable: ReadonlySet<string>;

	constructor(plugins: readonly PluginInstance[]) {
		this.#skippable = new Set(plugins.filter(isSkippable).map(({ name }) => name));
		for (const instance of plugins) {
			try {
				const replaced = STAGES.find((stage) => stage === instance.name);
				if (replaced) this.#clear(replaced);
				const returned: unknown = instance.plugin.apply(this.#hooksFor(instance), instance.options);
				if (returned instanceof Promise) {
					// Left unhandled, its rejection would end Pi.
					returned.catch(() => {});
					throw new Error("apply cannot be async; do the waiting inside a step");
				}
				if (replaced && !this.#hooks.has(replaced)) {
					throw new Error(`under this name it replaces the stage, so it has to call hooks.${replaced}.tap`);
				}
			} catch (cause) {
				throw new PluginError(instance.name, "apply", cause);
			}
		}
	}

	/** Runs a hook with its `before` and `after` steps. `otherwise` answers for a bail hook that no tap answered. */
	async call<Name extends Exclude<HookName, "protect">>(
		name: Name,
		input: InputOf<Name>,
		job: Job,
		otherwise?: (input: InputOf<Name>) => OutputOf<Name> | Promise<OutputOf<Name>>,
	): Promise<OutputOf<Name>> {
		const run = (phase: Phase, value: unknown): Promise<unknown> | undefined =>
			this.#hooks.get(labelOf(name, phase))?.promise(value, job);
		const prepared = ((await run("before", input)) ?? input) as InputOf<Name>;
		const output = (await run("tap", prepared)) ?? (BAIL_HOOKS.has(name) ? await otherwise?.(prepared) : prepared);
		return ((await run("after", output)) ?? output) as OutputOf<Name>;
	}

	/** The steps that must not go without effect unnoticed. */
	get requiredSteps(): StepInfo[] {
		return this.steps.filter(({ plugin }) => !this.#skippable.has(plugin));
	}

	get declared(): SectionDeclaration[] {
		return [...this.#sections.keys()];
	}

	get hasTriggers(): boolean {
		return this.#due.isUsed();
	}

	due(due: Due | undefined, moment: Moment, hostFor: HostFor): Due | undefined {
		return this.#due.call(due, moment, hostFor);
	}

	writeSections(job: Job, isWanted = (_declaration: SectionDeclaration): boolean => true): ReturnType<typeof shareOut> {
		const all = [...this.#sections].map(([declaration, write]) => ({
			declaration,
			write: async (left: number) => ((isWanted(declaration) && (await write(left, job))) || []) as Section[],
		}));
		return shareOut(all, job.runFor("annotate"));
	}

	async findFacts(text: string, kind: TextKind, job: Job): Promise<readonly string[]> {
		let facts: readonly string[] = [];
		for (const find of this.#finders) facts = facts.concat(((await find(text, kind, job)) ?? []) as string[]);
		return [...new Set(facts)].filter((fact) => fact.trim() !== "");
	}

	/** A plugin that is listed under a stage's name takes the place of the taps so far. `before` and `after` steps stay. */
	#clear(stage: HookName): void {
		this.#hooks.delete(stage);
		if (stage === "annotate") this.#sections.clear();
		this.steps.splice(0, this.steps.length, ...this.steps.filter(({ hook }) => hook !== stage));
	}

	#hooksFor(instance: PluginInstance): Hooks {
		const tapper =
			(name: HookName, phase: Phase) =>
			(first: string | Step<unknown, unknown>, second?: Step<unknown, unknown>): void => {
				const step = typeof first === "string" ? second : first;
				if (typeof step !== "function") throw new Error(`hooks.${name}.${phase} needs a function`);
				const named = typeof first === "string" && { step: first };
				this.#add(name, phase, instance, { hook: labelOf(name, phase), plugin: instance.name, ...named }, step);
			};
		const connect = (step: Connect): void => {
			this.connections.push({ plugin: instance.name, connect: step });
			this.steps.push({ hook: "connect", plugin: instance.name });
		};
		return Object.fromEntries([
			...HELPER_HOOKS.map((name) => [name, { tap: tapper(name, "tap") }]),
			...[...STAGES, "request" as const].map((name) => [
				name,
				{ before: tapper(name, "before"), tap: tapper(name, "tap"), after: tapper(name, "after") },
			]),
			["connect", { tap: connect }],
			["due", { tap: (step: DueStep) => this.#addTrigger(instance.name, step) }],
			[
				"section",
				(declaration: SectionDeclaration, step: SectionStep) => this.#addSection(instance, declaration, step),
			],
			[
				"provide",
				(key: RunFactory<unknown>, create: RunFactory<unknown>) =>
					void this.provided.push({ key, plugin: instance.name, create }),
			],
		]) as Hooks;
	}

	#addSection(instance: PluginInstance, declaration: SectionDeclaration, step: SectionStep): void {
		const info = { hook: "annotate", plugin: instance.name };
		this.steps.push(info);
		this.#sections.set(declaration, (left, job) =>
			intercept(instance, info, (_, run) => writeSection(declaration, step, left, run, job), [], job),
		);
		this.#hookFor("annotate", "tap").tapPromise(instance.name, async (sections, job) => {
			// The first to take its place has all of them written, since ranks need not follow the order of the plugins.
			job.written ??= await this.writeSections(job);
			return [...(sections as Section[]), ...(job.written.get(declaration) ?? [])];
		});
	}

	/** Pi's own check is waiting for the answer, so a step that fails only loses its say. */
	#addTrigger(plugin: string, step: DueStep): void {
		this.steps.push({ hook: "due", plugin });
		this.#due.tap(plugin, (due, moment, hostFor) => {
			try {
				const answer: unknown = step(due, moment, hostFor(plugin)) ?? due;
				if (answer instanceof Promise) answer.catch(() => {});
				if (answer !== undefined) checkShape("due", answer);
				// A draft cannot stand in for a compaction that is needed now.
				return answer === "prepare" && due === "compact" ? due : (answer as Due | undefined);
			} catch (cause) {
				hostFor(plugin).warnOnce(new PluginError(plugin, "due", cause).message);
				return due;
			}
		});
	}

	#add(name: HookName, phase: Phase, instance: PluginInstance, info: StepInfo, step: Step<unknown, unknown>): void {
		this.steps.push(info);
		if (name === "protect") {
			const find = step as ProtectStep;
			this.#finders.push((text, kind, job) => intercept(instance, info, (_, run) => find(text, run, kind), text, job));
			return;
		}
		this.#hookFor(name, phase).tapPromise(instance.name, (value, job) => intercept(instance, info, step, value, job));
	}

	#hookFor(name: HookName, phase: Phase): Tapable {
		const Kind = phase === "tap" && BAIL_HOOKS.has(name) ? AsyncSeriesBailHook : AsyncSeriesWaterfallHook;
		const hook: Tapable = this.#hooks.get(labelOf(name, phase)) ?? new Kind(["value", "job"]);
		this.#hooks.set(labelOf(name, phase), hook);
		return hook;
	}
}
