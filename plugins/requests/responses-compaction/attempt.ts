/** One request for an artifact, from its start beside a compaction until it is attached or given up. */
import type { Api, Model } from "@earendil-works/pi-ai";
import type { CompactionEntry, ExtensionContext } from "@earendil-works/pi-coding-agent";
import {
	changeSince,
	conversationOf,
	type Host,
	messageOf,
	type Run,
	type SessionView,
	splitAt,
} from "../../../src/index.ts";
import type { Artifact, Artifacts } from "./artifacts.ts";
import { fingerprintOf, requestArtifact } from "./request.ts";
import { retainedMessages } from "./retained.ts";

export interface Setting {
	readonly host: Host;
	readonly ctx: ExtensionContext;
	readonly artifacts: Artifacts;
	readonly graceMs: number;
	readonly retainedTokens: number;
}

/** More of the user's words than this would bring a small window straight back to its threshold. */
const RETAINED_SHARE = 0.1;

export class Attempt {
	/** Whether the compaction that this attempt belongs to has yet to end. */
	isOpen = true;
	/** What became of the request, for the status. */
	outcome = "running";
	readonly #controller = new AbortController();
	readonly #setting: Setting;
	readonly #session: SessionView;
	readonly #model: Model<Api>;
	readonly #request: Promise<void>;
	#answer: Pick<Artifact, "item" | "retained"> | undefined;

	constructor(setting: Setting, run: Run, model: Model<Api>) {
		const { host, ctx, artifacts, retainedTokens } = setting;
		this.#setting = setting;
		this.#session = run.session;
		this.#model = model;
		run.trigger.signal?.addEventListener("abort", () => this.isOpen && this.giveUp("the compaction was cancelled"), {
			signal: this.#controller.signal,
		});
		// A run of its own: this request outlives the compaction, and its failure is not the summary's.
		const own = { ...host.run(ctx, this.#controller.signal), trigger: run.trigger, session: run.session };
		const previous = artifacts.current(model);
		const room = run.room(RETAINED_SHARE, retainedTokens * 4);
		this.#request = requestArtifact(own, model, previous)
			.then(({ item, input }) => {
				const retained = retainedMessages(input, run, previous?.artifact.retained ?? [], room);
				this.#answer = { item, retained };
			})
			.catch((error: unknown) => this.#end(`failed: ${messageOf(error)}`));
	}

	/** To be called once the compaction is over, however it ended. It never waits for the provider. */
	async close(): Promise<void> {
		if (!this.isOpen) return;
		this.isOpen = false;
		const compaction = this.#compaction();
		if (!compaction) return this.giveUp("the conversation was not compacted as it was sent");
		const isReady = !!this.#answer;
		const grace = setTimeout(() => this.giveUp("the grace period ran out"), this.#setting.graceMs).unref();
		const attached = this.#request
			.then(() => {
				clearTimeout(grace);
				return this.#attach(compaction);
			})
			.catch((error: unknown) => this.#end(`failed: ${messageOf(error)}`));
		if (isReady) await attached;
	}

	giveUp(reason: string): void {
		this.isOpen = false;
		this.#end(`given up: ${reason}`);
	}

	#end(outcome: string): void {
		if (!this.#controller.signal.aborted) this.outcome = outcome;
		this.#controller.abort();
	}

	/** Not the entry of `session_compact`: Pi finds that by its text, and so may name an older one. */
	#compaction(): CompactionEntry | undefined {
		const branch = this.#setting.ctx.sessionManager.getBranch();
		const index = branch.findLastIndex(({ type }) => type === "compaction");
		const entry = branch[index];
		const changed = changeSince(this.#session.mark, { branch: branch.slice(0, index) });
		return entry?.type === "compaction" && !changed ? entry : undefined;
	}

	async #attach({ id, firstKeptEntryId }: CompactionEntry): Promise<void> {
		const { host, artifacts } = this.#setting;
		const signal = AbortSignal.any([this.#controller.signal, host.signal]);
		if (!this.#answer || signal.aborted) return;
		const session = this.#session;
		const keepsNothing = firstKeptEntryId === id;
		const kept = keepsNothing ? [] : conversationOf(splitAt(session.context, firstKeptEntryId).kept);
		const messages = kept.map(({ message }) => message);
		const tail = await fingerprintOf(messages, session, this.#model, signal);
		if (signal.aborted) return;
		const { provider, api, id: model } = this.#model;
		artifacts.store(id, { provider, api, model, ...this.#answer, tail });
		this.#end("attached");
	}
}
