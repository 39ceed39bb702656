/** Compares and extends provider request bodies, whatever their API. */

export type Body = Readonly<Record<string, unknown>>;

const LIST_KEYS = ["messages", "input", "contents"];
const OUTPUT_LIMIT_KEYS = ["max_tokens", "max_completion_tokens", "max_output_tokens", "maxTokens", "maxOutputTokens"];
/** Where Bedrock and Google keep the output limit. */
const SETTINGS_KEYS = ["inferenceConfig", "config", "generation_config"];
/** They vary between two requests without changing the cached prefix. `betas` differs by the thread flag alone. */
const FREE_KEYS: ReadonlySet<string> = new Set([...OUTPUT_LIMIT_KEYS, "abortSignal", "cache_control", "betas"]);

function isRecord(value: unknown): value is Body {
	return typeof value === "object" && value !== null;
}

/** Pi turns string content into a text block to put a cache marker on it; Bedrock's marker is a block itself. */
function blocksOf(content: unknown): unknown {
	if (typeof content === "string") return [{ type: "text", text: content }];
	return Array.isArray(content) ? content.filter((block) => !block?.cachePoint) : content;
}

function isSame(a: unknown, b: unknown): boolean {
	if (a === b) return true;
	if (!isRecord(a) || !isRecord(b)) return false;
	if (ArrayBuffer.isView(a) && ArrayBuffer.isView(b)) return Buffer.compare(a as never, b as never) === 0;
	return firstDifferentKey(a, b) === undefined;
}

function firstDifferentKey(a: Body, b: Body, except?: string): string | undefined {
	const differs = (key: string): boolean => {
		if (key === except || FREE_KEYS.has(key) || a[key] === b[key]) return false;
		return key === "content" ? !isSame(blocksOf(a[key]), blocksOf(b[key])) : !isSame(a[key], b[key]);
	};
	return Object.keys(a).find(differs) ?? Object.keys(b).find((key) => !(key in a) && differs(key));
}

function listKeyOf(body: Body): string {
	const key = LIST_KEYS.find((candidate) => Array.isArray(body[candidate]));
	if (!key) throw new Error("this API's request body has no message list that we know");
	return key;
}

function listOf(body: Body): readonly Body[] {
	return body[listKeyOf(body)] as Body[];
}

/** The messages without Anthropic's trailing effort marker, which always moves to the end. */
function settledListOf(body: Body): readonly Body[] {
	const list = listOf(body);
	return list.at(-1)?.output_config ? list.slice(0, -1) : list;
}

/** Nothing if `next` repeats `last` field for field and message for message up to its new part; else the difference. */
export function differenceFrom(last: Body, next: Body): string | undefined {
	const field = firstDifferentKey(last, next, listKeyOf(last));
	if (field) return `field "${field}"`;
	const list = listOf(next);
	const index = settledListOf(last).findIndex((message, at) => !isSame(message, list[at]));
	return index < 0 ? undefined : `message ${index + 1}`;
}

function withoutCacheMarker(message: Body): Body {
	if (!Array.isArray(message.content)) return message;
	const blocks = blocksOf(message.content) as Body[];
	return { ...message, content: blocks.map(({ cache_control: _marker, ...block }) => block) };
}

/**
 * `sent`, followed by what `next` adds to `base`. The cache marker stays where `sent` had it, so the provider reads
 * that prefix and is asked to write nothing.
 */
export function extendBody(sent: Body, base: Body, next: Body): Body {
	const added = listOf(next).slice(settledListOf(base).length).map(withoutCacheMarker);
	return { ...sent, [listKeyOf(sent)]: [...settledListOf(sent), ...added] };
}

/** The body with another output limit, if it has one. */
export function withBodyLimit(body: Body, tokens: number): Body {
	const fields = Object.entries(body).map(([key, value]) => {
		if (SETTINGS_KEYS.includes(key) && isRecord(value)) return [key, withBodyLimit(value, tokens)];
		return [key, OUTPUT_LIMIT_KEYS.includes(key) && value !== undefined ? tokens : value];
	});
	return Object.fromEntries(fields);
}

/** The output limit of a body in Anthropic's or OpenAI's form. */
export function outputLimitOf(body: Body): number | undefined {
	return OUTPUT_LIMIT_KEYS.map((key) => body[key]).find((limit) => typeof limit === "number");
}

/** `body` with the thinking settings of `source`. */
export function withThinkingOf(source: Body, body: Body): Body {
	return { ...body, thinking: source.thinking, additionalModelRequestFields: source.additionalModelRequestFields };
}

/** The last message of the user's side. */
export function lastUserMessageOf(body: Body): Body | undefined {
	return listOf(body).findLast(({ role }) => role === "user");
}

/** The thinking tokens that a body sets aside out of its output limit. */
export function thinkingBudgetOf(body: Body): number {
	const { thinking } = isRecord(body.additionalModelRequestFields) ? body.additionalModelRequestFields : body;
	const budget = isRecord(thinking) ? thinking.budget_tokens : body.thinking_token_budget;
	return typeof budget === "number" ? budget : 0;
}
