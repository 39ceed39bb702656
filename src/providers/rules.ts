/** Where providers and models differ in what they take. A config's rows follow these, and later rows win. */
import type { Api, Model } from "@earendil-works/pi-ai";
import { modelName } from "../session/models.ts";

/** What holds for a model. */
export interface ProviderRules {
	/** A user message may not follow a tool result or another user message. */
	readonly alternatingRoles?: boolean;
	/** The next user message takes the turn's thinking out of the prompt, so the cache matches only up to it. */
	readonly dropsThinking?: boolean;
	/** The cache is looked for this many blocks back from the request's end, and no further. */
	readonly cacheLookback?: number;
	/** Whether `tool_choice: none` is refused, or keeps the cached prefix. Elsewhere it is taken, but costs the cache. */
	readonly noToolChoice?: "refused" | "cached";
	/** The request's body is plain data, and can be sent again as other extensions left it. */
	readonly reusableBody?: boolean;
	/** A higher output limit than the last request's may be refused, or change the thinking budget. */
	readonly fixedOutputLimit?: boolean;
	/** The server compacts on request, in the format of OpenAI's Responses API. */
	readonly serverCompaction?: boolean;
}

/** One row: rules, and the models that they hold for. */
export interface ProviderRow extends ProviderRules {
	/** A regular expression, tried on `<api> <provider>/<model id>` in any letter case. */
	readonly match: string;
}

const TABLE: readonly ProviderRow[] = [
	{ match: "^(anthropic-messages|bedrock-converse-stream|openai-completions|\\S*-responses) ", reusableBody: true },
	// Pi would leave the tools out instead, and Bedrock then refuses their calls.
	{ match: "^bedrock-converse-stream ", noToolChoice: "refused" },
	{ match: "^bedrock-converse-stream .*llama", alternatingRoles: true },
	{ match: "^mistral|/.*(mi[sx]|minis|devs|magis|codes|pix)tral", alternatingRoles: true },
	// Before Opus 4.5, Sonnet 4.6 and Haiku 5.
	{ match: "claude-(3|haiku-4|sonnet-4(?![-.][6-9])|opus-4(?![-.][5-9]))", dropsThinking: true, cacheLookback: 20 },
	// Before GPT-5.6.
	{ match: "/(o\\d|gpt-5(?!\\.[6-9]))", dropsThinking: true },
	{ match: "^\\S*-responses (openai|openai-codex|azure[\\w-]*)/", noToolChoice: "cached" },
	{ match: "^(openai-responses openai|openai-codex-responses openai-codex)/", serverCompaction: true },
	// It adds the limit to its own, higher count of the input, and derives Claude's thinking budget from it.
	{ match: " openrouter/", fixedOutputLimit: true },
];

/** For `run.shared`: the rows of the user's config. The `providers` plugin provides them. */
export function providerRows(): readonly ProviderRow[] {
	return [];
}

/** The rules for a model. */
export function rulesFor(model: Model<Api>, run?: { shared<T>(create: () => T): T }): ProviderRules {
	const name = `${model.api} ${modelName(model)}`;
	const rows = [...TABLE, ...(run?.shared(providerRows) ?? [])];
	return Object.assign({}, ...rows.filter(({ match }) => new RegExp(match, "i").test(name)));
}
