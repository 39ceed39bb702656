/** Keeps the stored state of a live session up to date: after each run, and before a compaction. */
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { estimatedTokens, type Host, messageOf, type Run, type SpanMessage, type Task } from "../../../src/index.ts";
import { brokeOff } from "../../../src/kit/index.ts";
import { type Change, ENTRY_TYPE, type State, stateOf } from "./state.ts";
import { ColdCache, type Options, pendingOf, review, update } from "./update.ts";

/** Long enough for `pi -p` to shut down first, so that it pays for no update at its end. */
const HEADLESS_DELAY_MS = 100;
/** Runs that no user started wait for the next one until they add up to this. */
const FOLDED_TOKENS = 8000;
/** After so many failures in a row, only every so many runs gets an update. */
const PATIENCE = 3;

function isWorthAnUpdate(pending: readonly SpanMessage[]): boolean {
	const messages = pending.map(({ message }) => message);
	const last = messages.at(-1);
	// After an error the provider would fail again, and after an abort the user is about to type.
	if (brokeOff(last)) return false;
	return messages.some(({ role }) => role === "user") || estimatedTokens(messages) >= FOLDED_TOKENS;
}

export class Keeper {
	/** Why the latest update in the background was not stored. */
	problem: string | undefined;
	readonly #host: Host;
	readonly #options: Options;
	#ctx!: ExtensionContext;
	#task: Task<void> | undefined;
	#isBehind = false;
	#compactions = 0;
	#failures = 0;
	#runsToSkip = 0;

	constructor(host: Host, options: Options) {
		this.#host = host;
		this.#options = options;
	}

	follow(ctx: ExtensionContext): void {
		const { pi } = this.#host;
		this.#ctx = ctx;
		pi.on("agent_settled", (_event, { mode }) => {
			if (this.#runsToSkip-- > 0) return;
			setTimeout(() => this.#start(), mode === "print" || mode === "json" ? HEADLESS_DELAY_MS : 0).unref();
		});
		pi.on("session_tree", () => this.#task?.abort());
	}

	get isUpdating(): boolean {
		return this.#task !== undefined;
	}

	/** The state with everything that the compaction removes. Throws if it cannot be brought that far. */
	async upToDate(run: Run): Promise<State> {
		this.#compactions++;
		try {
			if (this.#task) run.progress("waiting for the state update");
			await run.wait(this.#task?.result ?? Promise.resolve());
			run.signal.throwIfAborted();
			const { state, pending } = this.#read(run);
			const hasFocus = !!run.trigger.instructions?.trim();
			if (pending.length === 0 && !hasFocus) return state;
			run.progress("updating the project state");
			try {
				await this.#advance(state, pending, run);
			} catch (error) {
				if (hasFocus || !(error instanceof ColdCache) || !isAllKept(pending, run)) throw error;
			}
			return stateOf(this.#ctx.sessionManager.getBranch());
		} finally {
			this.#compactions--;
		}
	}

	#start(): void {
		this.#isBehind = this.isUpdating;
		if (this.#task || this.#compactions > 0 || this.#host.signal.aborted) return;
		const task = this.#host.background(this.#ctx, async (signal) => {
			if (!this.#ctx.isIdle()) return;
			const run = this.#host.run(this.#ctx, signal);
			const { state, pending } = this.#read(run);
			if (isWorthAnUpdate(pending)) await this.#advance(state, pending, run);
		});
		this.#task = task;
		void task.result.then(() => {
			this.#task = undefined;
			if (task.error) this.#failed(task.error);
			if (this.#isBehind) this.#start();
		});
	}

	#failed(error: unknown): void {
		this.problem = messageOf(error);
		if (error instanceof ColdCache || ++this.#failures < PATIENCE) return;
		this.#runsToSkip = PATIENCE;
		if (this.#failures > PATIENCE) return;
		const advice =
			"Nothing is lost: until an update succeeds, they are tried less often and compactions write a summary.";
		this.#host.notify(this.#ctx, `The project state could not be updated: ${this.problem}\n${advice}`, "warning");
	}

	/** From the live branch, since a run's snapshot lacks an update that ended after it began. */
	#read(run: Run): { state: State; pending: SpanMessage[] } {
		const branch = this.#ctx.sessionManager.getBranch();
		const state = stateOf(branch);
		return { state, pending: pendingOf(state, branch, run) };
	}

	async #advance(before: State, pending: readonly SpanMessage[], run: Run): Promise<void> {
		const state = this.#store(await update(before, pending, run, this.#options), before, run);
		this.problem = undefined;
		this.#failures = this.#runsToSkip = 0;
		const reviewed = await review(state, run, this.#options);
		if (reviewed) this.#store(reviewed, state, run);
	}

	#store(change: Change, base: State, run: Run): State {
		run.signal.throwIfAborted();
		const { sessionManager } = this.#ctx;
		const branch = sessionManager.getBranch();
		if (stateOf(branch).entryId !== base.entryId || !branch.some(({ id }) => id === run.session.mark)) {
			throw new Error("the session changed during the update");
		}
		this.#host.pi.appendEntry(ENTRY_TYPE, change);
		return stateOf(sessionManager.getBranch());
	}
}

/** True if every one of the messages stays in the context after the compaction. */
export function isAllKept(messages: readonly SpanMessage[], { session, span }: Run): boolean {
	const cut = session.branch.findLastIndex(({ id }) => id === span.firstKeptEntryId);
	const kept = new Set(session.branch.slice(cut).map(({ id }) => id));
	return messages.every(({ entryId }) => kept.has(entryId));
}
