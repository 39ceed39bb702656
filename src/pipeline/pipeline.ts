/** The eight stages, from top to bottom. */

import { assertSafeCut, splitAt, tokensAfterCut } from "../session/cut.ts";
import { itemsOf } from "../session/items.ts";
import { changeSince, type SessionView } from "../session/view.ts";
import { carriedRecord } from "./carried.ts";
import type { Checkpoint, Draft } from "./data.ts";
import { withoutEffect } from "./effects.ts";
import { NoDraftError } from "./errors.ts";
import { asJson, type Environment, type FirstHalf, Job } from "./job.ts";
import type { Composition } from "./plugin.ts";
import type { Layout, PipelineRecord } from "./record.ts";
import type { Run, Trigger } from "./run.ts";
import { draftIn, type StoredDraft, sessionAt } from "./stored-draft.ts";
import { Taps } from "./taps.ts";
import { layoutOf } from "./written-text.ts";

/** Writes a draft when no step of `summarize` does. */
export type LastResort = (run: Run) => Promise<Draft | undefined>;

/** The four stages that prepare what is to be summarized. */
async function gather(job: Job, session: SessionView): Promise<void> {
	const { outputs } = job;
	outputs.span = await job.stage("collect", outputs.span);
	assertSafeCut(session, outputs.span.firstKeptEntryId);
	outputs.items = await job.stage("dedupe", itemsOf(outputs.span.messages));
	outputs.items = await job.stage("excerpt", outputs.items);
	outputs.stretches = await job.stage("chunk", outputs.items, (items) => [{ items }]);
}

export class Pipeline {
	readonly composition: Composition;
	readonly taps: Taps;

	constructor(composition: Composition) {
		this.composition = composition;
		this.taps = new Taps(composition.plugins);
	}

	/** The slow half. It can run in the background. */
	async draft(trigger: Trigger, environment: Environment, orElse?: LastResort): Promise<FirstHalf> {
		const job = new Job(this.taps, trigger, environment);
		const { outputs, journal } = job;
		const report = (reader: string | undefined): void => {
			for (const message of withoutEffect(this.taps.requiredSteps, journal, reader)) job.reporter.warnOnce(message);
		};
		const giveUp = (): never => {
			if (this.composition.onFailure === "pi") report("Pi's summarizer");
			throw new NoDraftError(journal.failures);
		};

		await gather(job, environment.session);
		const lastResort = async (): Promise<Draft> => (await orElse?.(job.runFor("redo"))) ?? giveUp();
		const draft = await job.stage("summarize", outputs.stretches, lastResort);
		// A step may have copied a draft that passed, with or without what the validators added to it.
		const passed = journal.accepted.get(draft.text);
		const verdict = passed ? { draft: { ...passed, ...draft }, problems: [] } : await job.validate(draft);
		outputs.draft = verdict.problems.length === 0 ? verdict.draft : giveUp();
		report(outputs.draft.raw ? `"${outputs.draft.source}"` : undefined);

		journal.spentMs = job.elapsedMs;
		return { trigger, outputs, journal, mark: environment.session.mark };
	}

	/** The slow half once more, with a stored draft in the place of `summarize`. */
	async resume(stored: StoredDraft, environment: Environment): Promise<FirstHalf> {
		const { mark, firstKeptEntryId } = stored;
		const trigger: Trigger = { reason: "background", firstKeptEntryId };
		const session = sessionAt(mark, environment.session);
		const job = new Job(this.taps, trigger, { ...environment, session });
		const { outputs, journal } = job;
		job.holdsCut = true;
		await gather(job, session);
		if (outputs.span.firstKeptEntryId !== firstKeptEntryId) throw new Error("A plugin moved the draft's cut");
		outputs.draft = draftIn(stored);
		journal.restore(stored.journal);
		return { trigger, outputs, journal, mark };
	}

	/** Writes the `reusable` sections while nobody waits. Whatever goes wrong is left for the commit to meet and tell. */
	async writeAhead(half: FirstHalf, environment: Environment): Promise<FirstHalf> {
		const problems: unknown[] = [];
		const warn = (problem: unknown): void => void problems.push(problem);
		const { mark, model } = environment.session;
		const job = new Job(this.taps, half.trigger, { ...environment, reporter: { ...environment.reporter, warn } }, half);
		const at = Date.now();
		await this.taps.writeSections(job, ({ reusable }) => !!reusable).catch(warn);
		const { shared, reusable } = job;
		return problems.length > 0 ? half : { ...half, ahead: { at, mark, model, shared, reusable } };
	}

	/** The quick half. It runs just before the commit, so that computed sections are fresh. */
	async finish(half: FirstHalf, environment: Environment): Promise<Checkpoint> {
		const { session } = environment;
		const change = changeSince(half.mark, session);
		if (change) throw new Error(`The draft is out of date: ${change}`);
		const job = new Job(this.taps, half.trigger, environment, half);
		const { outputs } = job;

		outputs.sections = await job.stage("annotate", outputs.draft.sections ?? []);
		const checkpoint = await job.stage("commit", {
			summary: outputs.draft.text,
			firstKeptEntryId: outputs.span.firstKeptEntryId,
			tokensBefore: session.tokens,
			details: {},
		});

		return this.#seal(checkpoint, half, job, session);
	}

	/** Lends `plugin` the services of a run outside any compaction. */
	lend(plugin: string, environment: Environment): Run {
		return new Job(this.taps, { reason: "background", firstKeptEntryId: "" }, environment).runFor(plugin);
	}

	/** Pi stores whatever it is given, so the last checks are ours. */
	#seal(checkpoint: Checkpoint, half: FirstHalf, job: Job, session: SessionView): Checkpoint {
		const { journal } = job;
		job.signal.throwIfAborted();
		assertSafeCut(session, checkpoint.firstKeptEntryId);
		const { kept } = splitAt(session.context, checkpoint.firstKeptEntryId);
		if (!kept.some(({ sourceEntry }) => sourceEntry.id === half.outputs.span.firstKeptEntryId)) {
			throw new Error(
				"A commit step moved the cut past messages that were not summarized. Move it in collect.before instead",
			);
		}
		if (!checkpoint.summary.trim()) throw new Error("The commit stage produced an empty checkpoint");
		const pipeline: PipelineRecord = {
			v: 1,
			preset: this.composition.preset,
			reason: half.trigger.reason,
			source: half.outputs.draft.source,
			tokensBefore: checkpoint.tokensBefore,
			tokensAfter: tokensAfterCut(session, checkpoint.firstKeptEntryId, checkpoint.summary),
			durationMs: job.elapsedMs,
			waitedMs: job.waitedMs,
			usage: journal.usage,
			stages: journal.stages,
			trace: journal.steps,
			state: { ...job.inheritedState, ...journal.state },
		};
		const { layout: given, ...details } = checkpoint.details;
		const layout = given && layoutOf(checkpoint.summary, given as Layout);
		const carried = layout && carriedRecord(checkpoint.summary, job.outputs, this.taps.declared);
		return { ...checkpoint, details: asJson({ ...journal.details, ...details, layout, carried, pipeline }) };
	}
}
