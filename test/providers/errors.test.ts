import { once } from "node:events";
import { createServer } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { callModel } from "../../src/pipeline/model-call.ts";
import { adapter } from "./adapter.ts";

const ANTHROPIC = "anthropic-messages";
const COMPLETIONS = "openai-completions";
const RESPONSES = "openai-responses";
const CODEX = "openai-codex-responses";
const GOOGLE = "google-generative-ai";
const BEDROCK = "bedrock-converse-stream";

const error = (message, fields = {}) => ({ error: { message, ...fields } });
const aws = (__type, message) => ({ __type, message });
const googleQuota = (limit, ...quotaIds) =>
	error(`You exceeded your current quota. Quota exceeded for metric: input_token_count, limit: ${limit}, model: m`, {
		code: 429,
		status: "RESOURCE_EXHAUSTED",
		details: [{ violations: quotaIds.map((quotaId) => ({ quotaId })) }],
	});
const groq = (message) =>
	error(`${message}. Upgrade to Dev Tier today at https://console.groq.com/settings/billing`, {
		code: "rate_limit_exceeded",
	});
const afford = (tokens) =>
	error(
		`This request requires more credits, or fewer max_tokens. You requested up to 65536 tokens, but can only afford ${tokens}.`,
	);

// biome-ignore format: one error a line
const ERRORS = [
	["denied", "Anthropic: no credit", ANTHROPIC, 400, error("Your credit balance is too low to access the Anthropic API.")],
	["transient", "Anthropic: a minute's limit", ANTHROPIC, 429, error("This request would exceed the rate limit for your organization of 30,000 input tokens per minute.")],
	["overflow", "Anthropic: input and output", ANTHROPIC, 400, error("input length and `max_tokens` exceed context limit: 188240 + 21333 > 200000")],
	["denied", "OpenAI: no quota", RESPONSES, 429, error("You exceeded your current quota.", { code: "insufficient_quota" })],
	["transient", "OpenAI: a minute's limit", RESPONSES, 429, error("Rate limit reached for m on tokens per min (TPM): Limit 30000, Used 29000, Requested 4000.")],
	["overflow", "OpenAI: more than a whole minute's limit", RESPONSES, 429, error("Request too large for m on tokens per min (TPM): Limit 30000, Requested 342389.")],
	["denied", "Codex: the plan's limit", CODEX, 429, error("The usage limit has been reached", { type: "usage_limit_reached", plan_type: "plus" })],
	["denied", "Google: a bad key", GOOGLE, 400, error("API key not valid. Please pass a valid API key.", { code: 400 })],
	["transient", "Google: a minute's limit", GOOGLE, 429, googleQuota(250000, "GenerateContentInputTokensPerModelPerMinute")],
	["denied", "Google: a day's limit", GOOGLE, 429, googleQuota(50, "GenerateRequestsPerMinutePerProject", "GenerateRequestsPerDayPerProject")],
	["denied", "Google: a model outside the plan", GOOGLE, 429, googleQuota(0, "GenerateContentInputTokensPerModelPerMinute")],
	["transient", "Vertex: a minute's limit", GOOGLE, 429, error("Quota exceeded for aiplatform.googleapis.com/generate_content_requests_per_minute_per_project_per_base_model")],
	["overflow", "Google: too long", GOOGLE, 400, error("The input token count (1196265) exceeds the maximum number of tokens allowed (1048575)")],
	["rejected", "OpenRouter: moderation", COMPLETIONS, 403, error('m requires moderation on OpenAI. Your input was flagged for "violence".')],
	["rejected", "OpenRouter: credit for a shorter answer", COMPLETIONS, 402, afford(30104)],
	["denied", "OpenRouter: credit for no summary", COMPLETIONS, 402, afford(120)],
	["transient", "Bedrock: throttled", BEDROCK, 429, aws("ThrottlingException", "Too many tokens, please wait before trying again.")],
	["denied", "Bedrock: a day's limit", BEDROCK, 429, aws("ThrottlingException", "Too many tokens per day, please wait before trying again.")],
	["denied", "Bedrock: no access", BEDROCK, 403, aws("AccessDeniedException", "You don't have access to the model with the specified model ID.")],
	["overflow", "Bedrock: too long", BEDROCK, 400, aws("ValidationException", "Input is too long for requested model.")],
	["transient", "Groq: a minute's limit", COMPLETIONS, 429, groq("Rate limit reached for model m on tokens per minute (TPM): Limit 6000, Used 5034, Requested 1443")],
	["denied", "Groq: a day's limit", COMPLETIONS, 429, groq("Rate limit reached for model m on tokens per day (TPD): Limit 100000, Used 97050, Requested 3619")],
	["overflow", "Groq: more than a whole minute's limit", COMPLETIONS, 413, groq("Request too large for model m on tokens per minute (TPM): Limit 12000, Requested 14137")],
	["transient", "Cerebras: a minute's limit", COMPLETIONS, 429, error("Tokens per minute limit exceeded - too many tokens processed.", { code: "token_quota_exceeded" })],
	["overflow", "llama.cpp: too long", COMPLETIONS, 400, error("request (90068 tokens) exceeds the available context size (80128 tokens), try increasing it")],
	["overflow", "vLLM: input and output", COMPLETIONS, 400, error("You passed 147421 input tokens and requested 16384 output tokens. However, the model's context length is only 163804 tokens")],
	["overflow", "vLLM: too long", COMPLETIONS, 400, error("The decoder prompt (length 8825) is longer than the maximum model length of 8192.")],
	["overflow", "Ollama: too long", COMPLETIONS, 400, error("prompt too long; exceeded max context length by 100 tokens")],
];

test.each(ERRORS)("%s is the class of %s", async (kind, _name, api, status, body) => {
	const server = createServer((request, response) =>
		request
			.resume()
			.on("end", () => response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body))),
	);
	await once(server.listen(0, "127.0.0.1"), "listening");
	onTestFinished(() => server.close().closeAllConnections());
	const { model, streamSimple } = await adapter(api, `http://127.0.0.1:${server.address().port}`);
	const context = { messages: [{ role: "user", content: "Summarize.", timestamp: 0 }] };
	const request = { name: "attempt", model, thinkingLevel: "off", context };

	const { failure } = await callModel(
		request,
		{ models: { streamSimple }, piSettings: { retry: { enabled: false } } },
		new AbortController().signal,
		{ usage: () => {} },
	);
	expect(failure).toMatchObject({ kind, status });
});
