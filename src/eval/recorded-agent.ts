/** Plays a script in a live session: it says the user's part, and replies for the agent. */
import { setImmediate, setTimeout as sleep } from "node:timers/promises";
import { type AssistantMessageEventStream, fauxText, fauxThinking, fauxToolCall } from "@earendil-works/pi-ai";
import type { HeadlessPi } from "../library/headless-pi.ts";
import { unsentBody } from "../providers/unsent-body.ts";
import { estimatedTokens } from "../session/size.ts";
import { type Backend, type Request, streamOf } from "./backend.ts";
import type { RecordedTools } from "./recorded-tools.ts";
import type { Clock } from "./repeatable.ts";
import { type Exchange, say, type Turn } from "./script.ts";

const TURN_MS = 10_000;
/** Work between runs begins 100 ms after a run. */
const PAUSE_MS = 110;

export class RecordedAgent {
	/** Why the replay cannot go on. */
	problem: string | undefined;
	readonly #pi: HeadlessPi;
	readonly #tools: RecordedTools;
	readonly #backend: Backend;
	readonly #clock: Clock;
	readonly #background: Promise<unknown>[] = [];
	#turns: Turn[] = [];

	constructor(pi: HeadlessPi, tools: RecordedTools, backend: Backend, clock: Clock) {
		this.#pi = pi;
		this.#tools = tools;
		this.#backend = backend;
		this.#clock = clock;
		pi.session.subscribe((event) => {
			if (event.type === "compaction_end") this.problem ??= pi.errors[0] ?? event.errorMessage;
		});
		const background = pi.runtime.connection?.scheduler.background;
		if (!background) return;
		const start = background.start.bind(background);
		background.start = (ctx, work, competes) => {
			const task = start(ctx, work, competes);
			this.#background.push(task.result);
			return task;
		};
	}

	async play(script: readonly Exchange[], signal: AbortSignal): Promise<void> {
		const { session, runtime, errors } = this.#pi;
		for (const exchange of script) {
			signal.throwIfAborted();
			this.#turns = [...exchange.turns];
			await say(exchange, session);
			this.problem ??= errors[0];
			if (this.#turns.length + this.#tools.unanswered.size > 0) {
				const last = session.messages.findLast((message) => message.role === "assistant");
				this.problem ??= `The agent stopped short of the recording. ${last?.errorMessage ?? ""}`.trim();
			}
			if (this.problem || exchange === script.at(-1)) return;
			if (runtime.settings.enabled && exchange.turns[0]) await sleep(PAUSE_MS);
			await this.#awaitBackground();
		}
	}

	reply(...request: Request): AssistantMessageEventStream {
		const [model, , options = {}] = request;
		return streamOf(request, async (messages) => {
			await this.#awaitBackground();
			options.signal?.throwIfAborted();
			if (this.problem) throw new Error("The replay has stopped.");
			this.#clock.now = Date.now() + TURN_MS;
			// The cached request repeats the body of the agent's last one, so that is built, and stopped before it is sent.
			const models = { streamSimple: this.#backend.send.bind(this.#backend, { row: "", purpose: "turn" }) };
			if (this.#pi.runtime.settings.enabled)
				await options.onPayload?.(await unsentBody({ models }, model, messages, options), model);
			const tokens = estimatedTokens(messages);
			// As a provider would, so that Pi compacts and asks again.
			if (tokens > model.contextWindow) {
				throw new Error(`prompt is too long: ${tokens} tokens > ${model.contextWindow} maximum`);
			}
			// A plugin may start a run of its own.
			const turn = this.#turns.shift() ?? { text: "Noted.", calls: [] };
			return [
				...(turn.thinking ? [fauxThinking(turn.thinking)] : []),
				...(turn.text ? [fauxText(turn.text)] : []),
				...this.#tools.issue(turn, this.#pi.session).map(({ id, name, args }) => fauxToolCall(name, args, { id })),
			];
		});
	}

	/** Each draft then takes exactly one turn, however slow its model. */
	async #awaitBackground(): Promise<void> {
		do {
			await Promise.all(this.#background.splice(0));
			await setImmediate();
		} while (this.#background.length > 0);
	}
}
