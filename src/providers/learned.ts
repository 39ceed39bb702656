/** What servers have taught a session by refusing its requests. It outranks what a model's name or entry says. */

import type { Api, Model } from "@earendil-works/pi-ai";
import type { ExtensionAPI, SessionEntry } from "@earendil-works/pi-coding-agent";
import { defineEntry } from "../session/entries.ts";
import { modelName } from "../session/models.ts";
import type { SessionView } from "../session/view.ts";
import type { Settings } from "../settings/schema.ts";

const bytesEntry = defineEntry<{ provider: string; bytes: number; until?: number }>("pi-compaction-byte-limit", 1);
const lessonEntry = defineEntry<Lesson & { model: string }>("pi-compaction-lesson", 1);

/** What a model's server has refused. */
export interface Lesson {
	/** Its real window, where that is smaller than Pi was told. */
	readonly window?: number;
	/** Set where the server cuts a longer prompt without an error: the window that Pi had been told. */
	readonly declared?: number;
	/** The most images in a request. */
	readonly images?: number;
	readonly alternatingRoles?: boolean;
	readonly refusesQuotedThinking?: boolean;
	/** When this entry stops counting. */
	readonly until?: number;
}

/** The latest of each. */
export interface Learned {
	/** The most bytes of a request, by provider. */
	readonly bytes: ReadonlyMap<string | undefined, number>;
	/** By `provider/id`. Choosing a model anew forgets its lesson, since its server may have changed. */
	readonly lessons: ReadonlyMap<string | undefined, Lesson>;
	/** When the first of them stops counting. */
	readonly until: number;
}

export function changesLearned(entry: SessionEntry): boolean {
	return entry.type === "model_change" || !!(bytesEntry.read(entry) ?? lessonEntry.read(entry));
}

export function learnedOf(branch: readonly SessionEntry[]): Learned {
	const bytes = new Map<string | undefined, number>();
	const lessons = new Map<string | undefined, Lesson>();
	let until = Infinity;
	for (const entry of branch.filter(changesLearned)) {
		if (entry.type === "model_change") lessons.delete(modelName({ provider: entry.provider, id: entry.modelId }));
		const [limit, lesson] = [bytesEntry.read(entry), lessonEntry.read(entry)];
		const lapsesAt = (limit ?? lesson)?.until ?? Infinity;
		if (lapsesAt < Date.now()) continue;
		until = Math.min(until, lapsesAt);
		if (limit) bytes.set(limit.provider, limit.bytes);
		if (lesson) lessons.set(lesson.model, { ...lessons.get(lesson.model), ...lesson });
	}
	return { bytes, lessons, until };
}

export function lessonFor(model: Model<Api> | undefined, { lessons }: Learned): Lesson {
	const { window, declared, ...others } = lessons.get(model && modelName(model)) ?? {};
	// Whoever has since given Pi another window has seen to the server.
	const isOutdated = declared !== undefined && ![declared, window].includes(model?.contextWindow);
	return isOutdated || window === undefined ? others : { window, declared, ...others };
}

/** The model with the window that its server really has. */
export function asServed(model: Model<Api> | undefined, learned: Learned): Model<Api> | undefined {
	const { window } = lessonFor(model, learned);
	return model && window && window < (model.contextWindow || Infinity) ? { ...model, contextWindow: window } : model;
}

/** Stores what a model's server has refused. */
export function learn(pi: ExtensionAPI, model: Model<Api>, lesson: Lesson): void {
	lessonEntry.append(pi, { model: modelName(model), ...lesson });
}

/** Stores the most bytes that a provider takes in a request. */
export function learnByteLimit(pi: ExtensionAPI, provider: string, bytes: number, until?: number): void {
	bytesEntry.append(pi, { provider, bytes, until });
}

/** `maxRequestBytes`, or else what a 413 taught this session. */
export function byteLimitOf({ settings, session }: { settings: Settings; session: SessionView }): number | undefined {
	return settings.maxRequestBytes ?? learnedOf(session.branch).bytes.get(session.model?.provider);
}
