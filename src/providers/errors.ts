/** What a provider's error means. Its status alone misleads: a 429 can be a spent quota, and a 403 a flagged prompt. */
import { type AssistantMessage, isContextOverflow, isRetryableAssistantError } from "@earendil-works/pi-ai";

/**
 * `denied`: authentication, permission or quota, which another attempt cannot fix. `overflow`: too many tokens
 * or bytes. `transient`: an outage or a rate limit. `rejected`: any other refusal. `invalid`: `validate`
 * rejected the answer. `skipped`: nothing was sent.
 */
export type FailureKind = "denied" | "overflow" | "timeout" | "transient" | "rejected" | "invalid" | "skipped";

const DENIED_STATUSES: ReadonlySet<number | undefined> = new Set([401, 402, 403]);
/** Quota errors arrive as 400 or 429, and missing credentials have no status at all. */
const DENIED_WORDING =
	/insufficient.(?:quota|credits|balance|funds)|(?:exceeded|reached) your.{0,20}(?:quota|usage limit)|quota.(?:exceeded|exhausted)|usage.limit|credit balance|billing.(?:error|hard)|provider is not configured|no api key|no credentials|invalid.(?:x.)?api.key|api key not valid|authentication.(?:error|failed)|permission.(?:error|denied)|unauthori[sz]ed|oauth.{0,30}(?:failed|expired)/i;
/** Google and Cerebras word these as a spent quota, and Groq links to its billing page. */
const MINUTE_LIMIT = /per.?min/i;
/** Google gives a model outside the plan a limit of zero. */
const LASTING_LIMIT = /per.?day|limit: 0\b/i;
/** Wordings of Anthropic and vLLM that Pi does not know, and OpenAI's for a request that no wait would let pass. */
const TOO_LARGE =
	/exceed context limit|context length is only|than the maximum model length|request too large for|payload size exceeds/i;
/** A plan with a smaller window than the model's. It comes as a 429, but no wait ends it. */
const BEYOND_PLAN = /long.context|\b\d+[km] context/i;
/** Bedrock's throttling, which reads as an overflow when a gateway passes it on. */
const THROTTLED = /too many tokens/i;
const FLAGGED = /requires moderation|input was flagged/i;
/** With less, credit does not cover a checkpoint. */
const MIN_USEFUL_OUTPUT_TOKENS = 3000;

/** Whether an error names a limit on requests or tokens per minute. */
export function isMinuteLimit(message: string): boolean {
	return MINUTE_LIMIT.test(message);
}

/** OpenRouter refuses an output limit that the credit would not cover in full, and names the one that it would. */
export function affordableOutput(message: string): number | undefined {
	const tokens = Number(/can only afford (\d+)/.exec(message)?.[1]);
	return tokens >= MIN_USEFUL_OUTPUT_TOKENS ? tokens : undefined;
}

/** For an error that was thrown in place of a response. */
export function classifyThrown(message: string): FailureKind {
	return DENIED_WORDING.test(message) ? "denied" : "rejected";
}

/** Nothing for a response that did not fail. */
export function classify(
	response: AssistantMessage,
	status: number | undefined,
	window: number,
): FailureKind | undefined {
	const message = response.errorMessage ?? "";
	if (FLAGGED.test(message) || affordableOutput(message)) return "rejected";
	if (status === 429 && BEYOND_PLAN.test(message) && !isMinuteLimit(message)) return "overflow";
	if (DENIED_STATUSES.has(status)) return "denied";
	if (status === 413 || TOO_LARGE.test(message)) return "overflow";
	if (status === 429 && LASTING_LIMIT.test(message)) return "denied";
	if (isMinuteLimit(message) || (status === 429 && THROTTLED.test(message))) return "transient";
	if (isContextOverflow(response, window)) return "overflow";
	if (response.stopReason !== "error" && response.stopReason !== "aborted") return undefined;
	if ((status ?? 0) < 500 && DENIED_WORDING.test(message)) return "denied";
	if (isRetryableAssistantError(response)) return "transient";
	if ((status ?? 429) !== 429) return "rejected";
	// Pi retries whatever says 429, unless it knows the words for a used-up allowance.
	const asRateLimit = { ...response, stopReason: "error", errorMessage: `429 ${message}` } as const;
	if (!isRetryableAssistantError(asRateLimit)) return "denied";
	return status ? "transient" : "rejected";
}
