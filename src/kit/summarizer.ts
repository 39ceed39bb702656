/** Which model summarizes, and how much one request to it may hold. */
import { type Api, clampThinkingLevel, type Model, type ModelThinkingLevel } from "@earendil-works/pi-ai";
import { Type } from "typebox";
import type { Run } from "../pipeline/run.ts";
import { findModel } from "../session/models.ts";

/** Below the body limit of common gateways, about 4.5 MB. */
const MAX_REQUEST_BYTES = 3_500_000;
/** A lower `maxRequestBytes` is a wish to compact early, not a body limit, and would shred the transcript. */
const SMALLEST_GATEWAY_BYTES = 64_000;
export const BYTES_PER_TOKEN = 3;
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
export function outputAllowance(
	model: Model<Api>,
	{ settings }: Pick<Run, "settings">,
	requestBytes = Infinity,
): number {
	const limit = Math.min(model.maxTokens || ASSUMED_OUTPUT_TOKENS, settings.maxSummaryTokens ?? Infinity);
	const planned = Math.floor(Math.min(limit, model.contextWindow > 0 ? model.contextWindow / 4 : limit));
	return Math.max(planned, (model.contextWindow || 0) - requestBytes / BYTES_PER_TOKEN);
}

/** The most bytes that a request to `model` may hold, prompt included. */
export function requestCapacity(model: Model<Api>, run: Pick<Run, "settings">): number {
	const byWindow =
		model.contextWindow > 0 ? (model.contextWindow - outputAllowance(model, run)) * BYTES_PER_TOKEN : Infinity;
	const byGateway = Math.max(run.settings.maxRequestBytes ?? Infinity, SMALLEST_GATEWAY_BYTES);
	return Math.min(MAX_REQUEST_BYTES, byGateway, byWindow);
}
