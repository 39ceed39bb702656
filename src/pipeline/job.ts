/** One half of one compaction: it holds what the stages handed on and provides the services of `Run`. */
import { type Api, type Model, modelsAreEqual, type Usage } from "@earendil-works/pi-ai";
import { type Item, itemsOf } from "../session/items.ts";
import { historyOf } from "../session/messages.ts";
import { modelName } from "../session/models.ts";
import { changeSince, type SessionMark, type SessionView } from "../session/view.ts";
import type { Settings } from "../settings/schema.ts";
import { formatDuration } from "../text/format.ts";
import type { Draft, Section, Stretch, Verdict } from "./data.ts";
import type { InputOf, OutputOf, StageName } from "./hooks.ts";
import type { Host } from "./host.ts";
import { Journal } from "./journal.ts";
import { callModel } from "./model-call.ts";
import { type StateSlot, storedState } from "./record.ts";
import type { Attempt, Failure, ModelRequest, Outputs, Reply, Run, RunFactory, Trigger } from "./run.ts";
import type { Reusable, SectionDeclaration } from "./sections.ts";
import type { Taps } from "./taps.ts";
import { Watchdog } from "./watchdog.ts";

const CHARS_PER_TOKEN = 4;
/** For sizing sections when the session has no model, or one that states no window. */
const ASSUMED_WINDOW = 128_000;
/** After longer, the user may have changed files, which no kept message shows. */
const REUSE_MS = 30_000;

/** What a compaction is busy with. */
export interface Progress {
	readonly phrase?: string;
	readonly attempt?: number;
	readonly model?: string;
}

/** How a compaction reaches whoever called it. */
export interface Reporter {
	progress(update: Progress): void;
	warn(message: string): void;
	warnOnce(message: string): void;
	/** Called once per model call that was billed, whether or not the compaction succeeds. */
	usage(model: Model<Api>, usage: Usage, attempt: string): void;
}

/** What the caller gives to each half of the pipeline. */
export interface Environment {
	readonly session: SessionView;
	readonly settings: Settings;
	readonly reporter: Reporter;
	readonly signal: AbortSignal;
	/** When someone began to wait, by `performance.now()`. Unless set, they wait for all of the pipeline. */
	readonly waitingSince?: number;
	hostFor?(plugin: string): Host;
	/** The last word on each model call. */
	adapt?(request: ModelRequest): ModelRequest;
}

/** The result of the slow half, which can be finished later. */
export interface FirstHalf {
	readonly trigger: Trigger;
	readonly outputs: Outputs;
	/** Where the session stood when the draft began; see `changeSince`. */
	readonly mark: SessionMark;
	readonly journal: Journal;
	/** The sections that were written when the draft was ready, and the shared values that they were made from. */
	readonly ahead?: Pick<Job, "shared" | "reusable"> & Pick<SessionView, "mark" | "model"> & { readonly at: number };
}

/** A context edit may have removed what a section quotes, and another model may not have seen it. */
function stillHolding({ ahead }: FirstHalf, session: SessionView): FirstHalf["ahead"] {
	if (!ahead || Math.abs(Date.now() - ahead.at) > REUSE_MS) return undefined;
	return modelsAreEqual(ahead.model, session.model) && !changeSince(ahead.mark, session) ? ahead : undefined;
}

function isOutcome(entry: SessionView["branch"][number]): boolean {
	return entry.type === "message" && (entry.message.role === "toolResult" || entry.message.role === "bashExecution");
}

function invalid({ source }: Draft, { problems }: Verdict): Failure {
	return { kind: "invalid", attempt: source, message: problems.join("; ") };
}

function historyItems({ session, span }: Run): readonly Item[] {
	return itemsOf(historyOf(session, span.firstKeptEntryId));
}

const providing = new WeakMap<Run, RunFactory<unknown>>();

/** Whether `run` is that of a plugin's `create` for `key`, where `run.shared(key)` gives the value so far. */
export function isProviding(run: Run, key: RunFactory<unknown>): boolean {
	return providing.get(run) === key;
}

export class Job {
	readonly signal: AbortSignal;
	readonly reporter: Reporter;
	readonly journal: Journal;
	readonly inheritedState: Readonly<Record<string, StateSlot>>;
	readonly outputs: { -readonly [Key in keyof Outputs]: Outputs[Key] };
	/** The declared sections, once they are written. */
	written: ReadonlyMap<SectionDeclaration, readonly Section[]> | undefined;
	readonly reusable: Reusable;
	/** A tool or a shell command has ended since `reusable` and `shared` were filled. */
	readonly isBehind: boolean;
	readonly shared: Journal["shared"];
	/** No step moves the cut: `redo` replaces one checkpoint, and a stored draft is of what lay before it. */
	holdsCut: boolean;
	readonly #taps: Taps;
	readonly #trigger: Trigger;
	readonly #environment: Environment;
	/** The model whose last call ended in a passing error, though Pi's retries were waited for. */
	#down: string | undefined;
	readonly #startedAt = performance.now();

	constructor(taps: Taps, trigger: Trigger, environment: Environment, earlier?: FirstHalf) {
		this.#taps = taps;
		this.#trigger = trigger;
		this.#environment = environment;
		this.signal = environment.signal;
		this.reporter = environment.reporter;
		this.journal = earlier?.journal ?? new Journal();
		this.holdsCut = !!trigger.revises;
		const ahead = earlier && stillHolding(earlier, environment.session);
		this.reusable = new Map(ahead?.reusable);
		const latest = environment.session.branch.findLast((entry) => entry.id === ahead?.mark || isOutcome(entry));
		this.isBehind = !!ahead && latest?.id !== ahead.mark;
		// A draft can be finished twice, and what the first try read of the worktree is stale by the second.
		this.shared = earlier ? new Map((ahead ?? earlier.journal).shared) : this.journal.shared;
		this.inheritedState = storedState(environment.session.branch);
		this.outputs = {
			span: { messages: [], firstKeptEntryId: trigger.firstKeptEntryId },
			items: [],
			stretches: [],
			draft: { text: "", source: "" },
			sections: [],
			...earlier?.outputs,
		};
	}

	get elapsedMs(): number {
		return Math.round(this.journal.spentMs + performance.now() - this.#startedAt);
	}

	get waitedMs(): number {
		const { waitingSince } = this.#environment;
		return waitingSince === undefined ? this.elapsedMs : Math.round(performance.now() - waitingSince);
	}

	async stage<Name extends StageName>(
		name: Name,
		input: InputOf<Name>,
		otherwise?: (input: InputOf<Name>) => OutputOf<Name> | Promise<OutputOf<Name>>,
	): Promise<OutputOf<Name>> {
		const startedAt = performance.now();
		const output = await this.#taps.call(name as Exclude<Name, "protect">, input as never, this, otherwise as never);
		this.journal.time(name, performance.now() - startedAt);
		return output as OutputOf<Name>;
	}

	async validate(draft: Draft, about: Pick<Verdict, "response" | "partial"> = {}): Promise<Verdict> {
		const problems = draft.text.trim() ? [] : ["the summary is empty"];
		const verdict = await this.stage("validate", { ...about, draft, problems });
		if (verdict.problems.length > 0) {
			this.journal.failures.push(invalid(draft, verdict));
		} else if (!about.partial) {
			this.journal.accepted.set(verdict.draft.text, verdict.draft);
		}
		return verdict;
	}

	/** The `Run` that one step of `plugin` sees. */
	runFor(plugin: string, watchdog = new Watchdog(0, this.signal)): Run {
		const { session, settings, hostFor } = this.#environment;
		const { journal, reporter } = this;
		const job = this;
		const run: Run = {
			...this.outputs,
			trigger: this.#trigger,
			session,
			settings,
			host: hostFor?.(plugin),
			changedBy: journal.changedBy,
			declared: this.#taps.declared,
			signal: watchdog.signal,
			recorded: journal.details,
			usage: journal.usage,
			failures: journal.failures,
			state: this.inheritedState[plugin],
			get attempts(): number {
				return journal.attempts;
			},
			get elapsedMs(): number {
				return job.elapsedMs;
			},
			setState: (slot) => {
				journal.state[plugin] = asJson(slot);
			},
			record: (details) => {
				Object.assign(journal.details, asJson(details));
			},
			shared: <T>(key: RunFactory<T>): T => {
				if (!this.shared.has(key)) this.shared.set(key, this.#create(key, run, watchdog));
				return this.shared.get(key) as T;
			},
			room: (share, ceiling) =>
				Math.floor(
					Math.min(
						ceiling,
						((session.model?.contextWindow || ASSUMED_WINDOW) * CHARS_PER_TOKEN * share) / session.tokenRatio,
					),
				),
			progress: (phrase) => reporter.progress({ phrase }),
			warn: (message) => reporter.warn(message),
			warnOnce: (message) => reporter.warnOnce(message),
			history: () => run.shared(historyItems),
			wait: (work) => watchdog.excuse(work),
			facts: (text, kind = "stated") => watchdog.excuse(this.#taps.findFacts(text, kind, this)),
			rungs: () => watchdog.excuse(this.#taps.call("attempts", [], this)),
			complete: (request) => watchdog.excuse(this.#complete(request)),
			validate: (draft, about) => watchdog.excuse(this.validate(draft, about)),
			attempt: (request, partial) => watchdog.excuse(this.#attempt(request, partial)),
		};
		return run;
	}

	/** Each provider gets a run of its own, with its state, and reaches those before it through `shared`. */
	#create<T>(key: RunFactory<T>, asker: Run, watchdog: Watchdog): T {
		const providers = this.#taps.provided.filter((provider) => provider.key === key);
		const upTo = (count: number): unknown => {
			const provider = providers[count - 1];
			if (!provider) return key(asker);
			const own = this.runFor(provider.plugin, watchdog);
			const shared = (other: RunFactory<unknown>): unknown => (other === key ? upTo(count - 1) : own.shared(other));
			const run = { ...own, shared } as Run;
			providing.set(run, key);
			return provider.create(run);
		};
		return upTo(providers.length) as T;
	}

	async #complete(proposed: ModelRequest): Promise<Reply> {
		const tapped = await this.#taps.call("request", proposed, this);
		const request = this.#environment.adapt?.(tapped) ?? tapped;
		const { journal, reporter } = this;
		reporter.progress({ attempt: journal.attempts + 1, model: modelName(request.model) });
		const { session } = this.#environment;
		const piSettings = { ...session.piSettings, retry: { ...session.piSettings.retry, enabled: false } };
		const isDown = this.#down === modelName(request.model);
		const reply = await callModel(request, isDown ? { ...session, piSettings } : session, this.signal, {
			usage(usage) {
				journal.addUsage(usage);
				reporter.usage(request.model, usage, request.name);
			},
			retry: (delayMs) =>
				reporter.progress({ attempt: ++journal.attempts + 1, phrase: `retrying after ${formatDuration(delayMs)}` }),
		});
		if (reply.failure?.kind === "skipped") return reply;
		this.#down = reply.failure?.kind === "transient" ? reply.failure.model : undefined;
		journal.attempts++;
		if (reply.failure) journal.failures.push(reply.failure);
		return reply;
	}

	async #attempt(request: ModelRequest, partial?: Stretch): Promise<Attempt> {
		const reply = await this.#complete(request);
		if (reply.failure) return reply;
		const { text, response } = reply;
		const verdict = await this.validate({ text, source: request.name }, { response, partial });
		if (verdict.problems.length === 0) return { ...reply, draft: verdict.draft };
		return { ...reply, failure: invalid(verdict.draft, verdict) };
	}
}

/** A copy as the session file would hold it. A value that cannot be stored fails here, not inside Pi. */
export function asJson<T>(value: T): T {
	return JSON.parse(JSON.stringify(value)) as T;
}
