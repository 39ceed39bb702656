import { type Api, getSupportedThinkingLevels, type Model } from "@earendil-works/pi-ai";
import { Type } from "typebox";
import {
	type Attempt,
	affordableOutput,
	type Draft,
	definePlugin,
	type Failure,
	type ModelRequest,
	type Run,
	type Rung,
	type RungInput,
	type Stretch,
} from "../../src/index.ts";
import {
	attemptTimeoutOption,
	findModel,
	jsonBytes,
	MIN_STRETCH_BYTES,
	modelName,
	outputAllowance,
	pack,
	requestCapacity,
	transcriptBytes,
} from "../../src/kit/index.ts";

/** The stretch has to be split before it can be summarized. */
const TOO_LARGE = Symbol("too large");

function isDenied(run: Run): boolean {
	return run.failures.some(({ kind }) => kind === "denied");
}

/** One stream can die by chance. A second means that waiting again would only keep the user waiting. */
function isDead(model: Model<Api>, run: Run): boolean {
	return run.failures.filter((failure) => failure.kind === "timeout" && failure.model === modelName(model)).length > 1;
}

/**
 * The model with its output limit set to `tokens`. Pi would otherwise hold back 4,096 tokens of the window on top of
 * our own cautious count, which leaves an 8k model no room to answer.
 */
function withOutputLimit(model: Model<Api>, tokens: number): Model<Api> {
	const contextWindow = model.contextWindow > 0 ? model.contextWindow + 4096 : 0;
	return { ...model, contextWindow, maxTokens: Math.max(1, Math.floor(Math.min(model.maxTokens, tokens))) };
}

/** Folds the stretches into one checkpoint, oldest first, climbing the rungs for each. */
class Ladder {
	readonly #run: Run;
	readonly #rungs: readonly Rung[];
	readonly #timeoutMs: number | undefined;
	/** Once the provider has counted more tokens than we did, our estimate of the room for output is void too. */
	#hasOverflowed = false;

	constructor(run: Run, rungs: readonly Rung[], timeoutMs: number | undefined) {
		this.#run = run;
		this.#rungs = rungs;
		this.#timeoutMs = timeoutMs;
	}

	async fold(stretches: readonly Stretch[]): Promise<Draft | undefined> {
		let queue = [...stretches];
		let draft: Draft | undefined;
		let done = 0;
		const first = stretches[0]?.holdsPrevious ? undefined : this.#run.span.previous;
		for (let stretch = queue[0]; stretch; stretch = queue[0]) {
			this.#run.progress(`stretch ${done + 1}/${done + queue.length}`);
			const previous = draft ? [draft.text, ...(draft.sections ?? []).map(({ body }) => body)].join("\n\n") : first;
			const outcome = await this.#climb({ stretch, previous, isLast: queue.length === 1 });
			if (!outcome) return undefined;
			if (outcome === TOO_LARGE) {
				// The later stretches would be refused too, so all are packed again at the smaller size.
				const remaining = queue.flatMap(({ items }) => items);
				queue = pack(remaining, transcriptBytes(stretch.items) * 0.55);
				// What cannot shrink would be sent, and refused, for ever.
				if (transcriptBytes(queue[0]?.items ?? []) >= transcriptBytes(stretch.items)) return undefined;
				continue;
			}
			draft = outcome;
			done++;
			queue.shift();
		}
		this.#run.record({ stretches: done });
		return draft;
	}

	async #climb(input: Omit<RungInput, "failures">): Promise<Draft | typeof TOO_LARGE | undefined> {
		const canSplit = transcriptBytes(input.stretch.items) > MIN_STRETCH_BYTES;
		const failures: Failure[] = [];
		for (const rung of this.#rungs) {
			if (isDenied(this.#run)) return undefined;
			const built = await rung.build({ ...input, failures });
			if (!built || isDead(built.model, this.#run)) continue;
			const request = { name: rung.name, timeoutMs: this.#timeoutMs, ...built };
			// A rung that sends more than one message chose how much to send; the next may fit where it did not.
			const isPlainText = request.context.messages.length === 1;
			const bytes = isPlainText ? jsonBytes(request.context) : undefined;
			if (canSplit && (bytes ?? 0) > requestCapacity(request.model, this.#run)) return TOO_LARGE;
			const { draft, failure } = await this.#try(this.#limitOutput(request, bytes), input);
			if (draft) return draft;
			if (failure?.kind === "overflow" && isPlainText) {
				this.#hasOverflowed = true;
				if (canSplit) return TOO_LARGE;
			}
			if (failure) failures.push(failure);
		}
		return undefined;
	}

	async #try(request: ModelRequest, { stretch, isLast }: Omit<RungInput, "failures">): Promise<Attempt> {
		const partial = isLast ? undefined : stretch;
		const attempt = await this.#run.attempt(request, partial);
		const { failure } = attempt;
		const affordable = failure && affordableOutput(failure.message);
		if (affordable) {
			return this.#run.attempt({ ...request, model: withOutputLimit(request.model, affordable) }, partial);
		}
		const lowest = getSupportedThinkingLevels(request.model).find((level) => level !== "off");
		const mustThink = failure?.kind === "rejected" && /think|reason|effort/i.test(failure.message);
		if (!mustThink || request.thinkingLevel !== "off" || !lowest) return attempt;
		return this.#run.attempt({ ...request, thinkingLevel: lowest }, partial);
	}

	#limitOutput(request: ModelRequest, bytes: number | undefined): ModelRequest {
		const { model } = request;
		const options = { maxTokens: this.#run.settings.maxSummaryTokens, ...request.options };
		if (bytes === undefined || model.contextWindow <= 0) return { ...request, options };
		const room = outputAllowance(model, this.#run, this.#hasOverflowed ? undefined : bytes);
		return { ...request, options, model: withOutputLimit(model, room) };
	}
}

/** Summarizes stretch by stretch, trying the rungs of the `attempts` hook in order until one gives a valid draft. */
export default definePlugin({
	name: "ladder",
	skippable: true,
	options: Type.Object({
		attemptTimeoutMs: attemptTimeoutOption,
	}),
	apply(hooks, { attemptTimeoutMs }) {
		hooks.summarize.tap(async (stretches, run) => {
			const { model } = run.settings;
			if (model !== "inherit" && !findModel(run.session.models, model)) {
				run.warn(
					`Pi does not know the compaction model ${model}, so the session's model was used. See /compaction-model.`,
				);
			}
			return new Ladder(run, await run.rungs(), attemptTimeoutMs).fold(stretches);
		});
	},
});
