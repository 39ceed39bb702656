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
	type RungInput,
	type Stretch,
} from "../../src/index.ts";
import {
	attemptTimeoutOption,
	findModel,
	jsonBytes,
	modelName,
	outputAllowance,
	pack,
	requestCapacity,
	transcriptBytes,
} from "../../src/kit/index.ts";

/** The stretch has to be split before it can be summarized. */
const TOO_LARGE = Symbol("too large");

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

/** One attempt, and another if the provider's refusal says what it would take. */
async function attemptOn(run: Run, request: ModelRequest, partial: Stretch | undefined): Promise<Attempt> {
	const attempt = await run.attempt(request, partial);
	const { failure } = attempt;
	const affordable = failure && affordableOutput(failure.message);
	if (affordable) return run.attempt({ ...request, model: withOutputLimit(request.model, affordable) }, partial);
	const lowest = getSupportedThinkingLevels(request.model).find((level) => level !== "off");
	const mustThink = failure?.kind === "rejected" && /think|reason(?!ing.extraction)|effort/i.test(failure.message);
	if (!mustThink || request.thinkingLevel !== "off" || !lowest) return attempt;
	return run.attempt({ ...request, thinkingLevel: lowest }, partial);
}

/** `items` packed again, at about half the size of `stretch`. */
function split(stretch: Stretch, items = stretch.items): Stretch[] {
	return pack(items, transcriptBytes(stretch.items) * 0.55);
}

/** What cannot shrink would be sent, and refused, for ever. */
function canSplit(stretch: Stretch): boolean {
	return transcriptBytes(split(stretch)[0]?.items ?? []) < transcriptBytes(stretch.items);
}

/** Folds the stretches into one checkpoint, oldest first, climbing the rungs for each. */
async function fold(
	stretches: readonly Stretch[],
	run: Run,
	timeoutMs?: number,
	pastDenial = false,
): Promise<Draft | undefined> {
	const rungs = await run.rungs();
	/** Once the provider has counted more tokens than we did, our estimate of the room for output is void too. */
	let hasOverflowed = false;
	const climb = async (input: Omit<RungInput, "failures">): Promise<Draft | typeof TOO_LARGE | undefined> => {
		const { stretch, isLast } = input;
		const failures: Failure[] = [];
		for (const rung of rungs) {
			const denied = run.failures.filter(({ kind }) => kind === "denied").map(({ model }) => model);
			if (denied.length > 0 && !pastDenial) return undefined;
			const built = await rung.build({ ...input, failures });
			if (!built || isDead(built.model, run) || denied.includes(modelName(built.model))) continue;
			const options = { maxTokens: run.settings.maxSummaryTokens, ...built.options };
			const request = { name: rung.name, timeoutMs, ...built, options };
			// A rung that sends more than one message chose how much to send; the next may fit where it did not.
			const isPlainText = built.context.messages.length === 1;
			if (isPlainText) {
				const { model, context } = built;
				const bytes = jsonBytes(context);
				if (bytes > requestCapacity(model, run) && canSplit(stretch)) return TOO_LARGE;
				const room = outputAllowance(model, run, hasOverflowed ? undefined : bytes);
				if (model.contextWindow > 0) request.model = withOutputLimit(model, room);
			}
			const { draft, failure } = await attemptOn(run, request, isLast ? undefined : stretch);
			if (draft) return draft;
			if (failure?.kind === "overflow" && isPlainText) {
				hasOverflowed = true;
				if (canSplit(stretch)) return TOO_LARGE;
			}
			if (failure) failures.push(failure);
		}
		return undefined;
	};

	let queue = [...stretches];
	let draft: Draft | undefined;
	let done = 0;
	const first = stretches[0]?.holdsPrevious ? undefined : run.span.previous;
	for (let stretch = queue[0]; stretch; stretch = queue[0]) {
		run.progress(`part ${done + 1}/${done + queue.length}`);
		const previous = draft ? [draft.text, ...(draft.sections ?? []).map(({ body }) => body)].join("\n\n") : first;
		const outcome = await climb({ stretch, previous, isLast: queue.length === 1 });
		if (!outcome) return undefined;
		if (outcome === TOO_LARGE) {
			// The later stretches would be refused too, so all are packed again at the smaller size.
			const remaining = queue.flatMap(({ items }) => items);
			queue = split(stretch, remaining);
			continue;
		}
		draft = outcome;
		done++;
		queue.shift();
	}
	run.record({ stretches: done });
	return draft;
}

/** Summarizes stretch by stretch, trying the rungs of the `attempts` hook in order until one gives a valid draft. */
export default definePlugin({
	name: "ladder",
	skippable: true,
	options: Type.Object({
		attemptTimeoutMs: attemptTimeoutOption,
		pastDenial: Type.Boolean({
			default: false,
			description: "Goes on to another model when one has no login or credit.",
		}),
	}),
	apply(hooks, { attemptTimeoutMs, pastDenial }) {
		hooks.summarize.tap((stretches, run) => {
			const { model } = run.settings;
			if (model !== "inherit" && !findModel(run.session.models, model)) {
				run.warn(
					`Pi does not know the compaction model ${model}, so the session's model was used. See /compaction-model.`,
				);
			}
			return fold(stretches, run, attemptTimeoutMs, pastDenial);
		});
	},
});
