/** Which model summarizes, and how much one request to it may hold. */
import { type Api, clampThinkingLevel, type Model, type ModelThinkingLevel } from "@earendil-works/pi-ai";
import { Type } from "typebox";
import type { Run } from "../pipeline/run.ts";
import { findModel } from "../session/models.ts";

/** Below the body limit of common gateways, about 4.5 MB. */
const MAX_REQUEST_BYTES = 3_500_000;
/** A lower `maxRequestBytes` is a wish to compact early, not a body limit, and would shred the transcript. */
const SMALLEST_GATEWAY_BYTES = 64_000;
const BYTES_PER_TOKEN = 3;
/** A transcript is not quite the text that was counted. */
const MARGIN = 0.85;
/** For a model that states no output limit, as a virtual one need not. */
const ASSUMED_OUTPUT_TOKENS = 16_384;

/** The `attemptTimeoutMs` option of every plugin that calls a model. */
export const attemptTimeoutOption = Type.Optional(
	Type.Integer({
		minimum: 1,
		maximum: 2 ** 31 - 1,
		description: "How long one request may take in all. Unless set, the limit is on silence.",
	}),
);

/** A model, and how hard it thinks. */
export interface Target {
	readonly model: Model<Api>;
	readonly thinkingLevel: ModelThinkingLevel;
}

/** @inline */
type Sizing = Pick<Run, "settings"> & Partial<Pick<Run, "session">>;

/** Three, or fewer where the session's counts show denser text. */
export function bytesPerToken({ session }: Sizing): number {
	return Math.min(BYTES_PER_TOKEN, (session?.bytesPerToken ?? Infinity) * MARGIN);
}

/** The configured summarizer; the session's model if the settings say `inherit` or name one that Pi does not know. */
export function summarizerOf({ settings, session }: Pick<Run, "settings" | "session">): Target | undefined {
	const model = findModel(session.models, settings.model) ?? session.model;
	const level = settings.thinkingLevel === "inherit" ? session.thinkingLevel : settings.thinkingLevel;
	return model && { model, thinkingLevel: clampThinkingLevel(model, level) };
}

/**
 * The tokens planned for the answer. Many models list an output limit as large as their window. Given the size of the
 * request, it is all that the window leaves, if that is more.
 */
export function outputAllowance(model: Model<Api>, run: Sizing, requestBytes = Infinity): number {
	const limit = Math.min(model.maxTokens || ASSUMED_OUTPUT_TOKENS, run.settings.maxSummaryTokens ?? Infinity);
	const planned = Math.floor(Math.min(limit, model.contextWindow > 0 ? model.contextWindow / 4 : limit));
	return Math.max(planned, (model.contextWindow || 0) - requestBytes / bytesPerToken(run));
}

/** The most bytes that a request to `model` may hold, prompt included. */
export function requestCapacity(model: Model<Api>, run: Sizing): number {
	// This compaction may itself have found that the server has less.
	const contextWindow = Math.min(model.contextWindow || Infinity, run.session?.cutting?.windowOf(model) ?? Infinity);
	const byWindow = (contextWindow - outputAllowance({ ...model, contextWindow }, run)) * bytesPerToken(run);
	const byGateway = Math.max(run.settings.maxRequestBytes ?? Infinity, SMALLEST_GATEWAY_BYTES);
	return Math.min(MAX_REQUEST_BYTES, byGateway, byWindow);
}
