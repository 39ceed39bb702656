/** Where providers and models differ in what they take. A config's rows follow these, and later rows win. */
import type { Api, Model } from "@earendil-works/pi-ai";
import { modelName } from "../session/models.ts";
import { fieldsOf } from "../text/fields.ts";

/** What holds for a model. */
export interface ProviderRules {
	/** A user message may not follow a tool result or another user message. */
	readonly alternatingRoles?: boolean;
	/** The next user message takes the turn's thinking out of the prompt, so the cache matches only up to it. */
	readonly dropsThinking?: boolean;
	/** Thinking is dropped unless all that came before it is unchanged. */
	readonly bindsThinking?: boolean;
	/** A request that holds reasoning as plain text is refused. */
	readonly refusesQuotedThinking?: boolean;
	/** A change of thinking level keeps the cache. */
	readonly levelKeepsCache?: boolean;
	/** How long an unused cache lasts, where Pi's entry for the model does not say. */
	readonly cacheSeconds?: number;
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
	{
		match: "^(anthropic-messages|bedrock-converse-stream|openai-completions|pi-messages|\\S*-responses) ",
		reusableBody: true,
	},
	// Pi would leave the tools out instead, and Bedrock then refuses their calls.
	{ match: "^bedrock-converse-stream ", noToolChoice: "refused" },
	{ match: "^bedrock-converse-stream .*llama", alternatingRoles: true },
	{ match: "^mistral|/.*(mi[sx]|minis|devs|magis|codes|pix)tral", alternatingRoles: true },
	// Before Opus 4.5, Sonnet 4.6 and Haiku 5.
	{ match: "claude-(3|haiku-4|sonnet-4(?![-.][6-9])|opus-4(?![-.][5-9]))", dropsThinking: true, cacheLookback: 20 },
	// Before GPT-5.6.
	{ match: "/(o\\d|gpt-5(?!\\.[6-9]))", dropsThinking: true },
	// From Claude 5.5, Fable 5.1 and GPT-6.2 on.
	{ match: "claude-[a-z]+-(5[-.][5-9]|[6-9])|claude-fable-5[-.]\\d\\b|gpt-(6\\.[2-9]|[7-9])", bindsThinking: true },
	{ match: "claude-[a-z]+-latest", bindsThinking: true },
	{ match: "claude-[a-z]+-([5-9]|latest)", refusesQuotedThinking: true },
	{ match: "gpt-(5\\.[6-9]|[6-9])", cacheSeconds: 1800 },
	// Both keep it for hours as a rule, but promise nothing.
	{ match: "gpt-5\\.5| deepseek/", cacheSeconds: 3600 },
	{ match: "^\\S*-responses (openai|openai-codex|azure[\\w-]*)/", noToolChoice: "cached" },
	{ match: "^(openai-responses openai|openai-codex-responses openai-codex)/", serverCompaction: true },
	// It adds the limit to its own, higher count of the input, and derives Claude's thinking budget from it.
	{ match: " openrouter/", fixedOutputLimit: true },
];

/** For `run.shared`: the rows of the user's config. The `providers` plugin provides them. */
export function providerRows(): readonly ProviderRow[] {
	return [];
}

/** What Pi's entry for the model implies, whatever its name. */
function impliedRules({ api, compat }: Model<Api>): ProviderRules {
	if (!fieldsOf(compat).supportsMidConvoEffort) return {};
	// With its markers of effort, Pi asks Anthropic to drop thinking that follows a change.
	return { levelKeepsCache: true, bindsThinking: api === "anthropic-messages" };
}

/** The rules for a model. */
export function rulesFor(model: Model<Api>, run?: { shared<T>(create: () => T): T }): ProviderRules {
	const name = `${model.api} ${modelName(model)}`;
	const rows = [...TABLE, ...(run?.shared(providerRows) ?? [])];
	return Object.assign(impliedRules(model), ...rows.filter(({ match }) => new RegExp(match, "i").test(name)));
}
