/** Compares and extends provider request bodies, whatever their API. */
import { fieldsOf } from "../text/fields.ts";

export type Body = Readonly<Record<string, unknown>>;

const LIST_KEYS = ["messages", "input", "contents"];
const OUTPUT_LIMIT_KEYS = ["max_tokens", "max_completion_tokens", "max_output_tokens", "maxTokens", "maxOutputTokens"];
/** Where Bedrock, Google and Radius keep the output limit. */
const SETTINGS_KEYS = ["inferenceConfig", "config", "generation_config", "options"];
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

function firstDifferentKey(a: Body, b: Body): string | undefined {
	const differs = (key: string): boolean => {
		if (FREE_KEYS.has(key) || a[key] === b[key]) return false;
		return key === "content" ? !isSame(blocksOf(a[key]), blocksOf(b[key])) : !isSame(a[key], b[key]);
	};
	return Object.keys(a).find(differs) ?? Object.keys(b).find((key) => !(key in a) && differs(key));
}

/** The keys that lead to the messages: at the top of the body, or inside one of its fields, as on Radius. */
function listPathOf(body: Body): readonly string[] {
	const keyIn = (holder: unknown): string | undefined =>
		isRecord(holder) ? LIST_KEYS.find((key) => Array.isArray(holder[key])) : undefined;
	const top = keyIn(body);
	if (top) return [top];
	for (const [field, value] of Object.entries(body)) {
		const inner = keyIn(value);
		if (inner) return [field, inner];
	}
	return [];
}

function listOf(body: Body): readonly Body[] {
	const list = listPathOf(body).reduce<unknown>((holder, key) => (holder as Body)[key], body);
	return Array.isArray(list) ? list : [];
}

function withList(body: Body, list: readonly Body[], [key = "", ...inner] = listPathOf(body)): Body {
	return { ...body, [key]: inner.length > 0 ? withList(body[key] as Body, list, inner) : list };
}

/** False for a body that the functions here can neither compare nor extend. */
export function hasMessageList(body: unknown): body is Body {
	return isRecord(body) && listOf(body).length > 0;
}

/** The messages of `body` without those that `next` ends with too: markers of effort always move to the end. */
function settledListOf(body: Body, next: Body): readonly Body[] {
	const list = listOf(body);
	const later = listOf(next);
	return list.slice(0, list.findLastIndex((message, at) => !isSame(message, later.at(at - list.length))) + 1);
}

/** Nothing if `next` repeats `last` field for field and message for message up to its new part; else the difference. */
export function differenceFrom(last: Body, next: Body): string | undefined {
	const field = firstDifferentKey(withList(last, []), withList(next, []));
	if (field) return `field "${field}"`;
	const list = listOf(next);
	const index = settledListOf(last, next).findIndex((message, at) => !isSame(message, list[at]));
	return index < 0 ? undefined : `message ${index + 1}`;
}

/** Whether the last message with any content changes the system prompt or the tools. */
export function endsInUpdate(body: Body): boolean {
	return listOf(body).findLast(({ content }) => !Array.isArray(content) || content.length > 0)?.role === "system";
}

/** Whether the body asks for the provider's longer cache lifetime, as it does with `PI_CACHE_RETENTION=long`. */
export function asksForLongCache(body: Body): boolean {
	const { options, prompt_cache_options: openai, prompt_cache_retention: retention } = body;
	if (retention === "24h" || fieldsOf(openai).ttl || fieldsOf(options).cacheRetention === "long") return true;
	const isLong = (block: unknown): boolean =>
		fieldsOf(fieldsOf(block).cache_control ?? fieldsOf(block).cachePoint).ttl === "1h";
	return listOf(body).some(({ content }) => Array.isArray(content) && content.some(isLong));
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
	const added = listOf(next).slice(settledListOf(base, next).length).map(withoutCacheMarker);
	return withList(sent, [...settledListOf(sent, next), ...added]);
}

/** `sent`, which ends as `base` does, with the closing marker of effort of `next`. Throws if more than that differs. */
export function withEffortOf(next: Body, base: Body, sent: Body): Body {
	const [before, after] = [listOf(base), listOf(next)];
	const shared = before.length - (isSame(before.at(-1), after[before.length - 1]) ? 0 : 1);
	const start = (body: Body): Body => withList(body, listOf(body).slice(0, shared));
	if (!isSame(start(base), start(next))) throw new Error("another thinking level would miss the cache");
	const list = listOf(sent);
	return withList(sent, [...list.slice(0, list.length - before.length + shared), ...after.slice(shared)]);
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

/** The body with an output limit of at most `tokens`, or as near to that as its thinking budget allows. */
export function withOutputWithin(body: unknown, tokens: number): unknown {
	if (!isRecord(body)) return body;
	const most = Math.max(tokens, thinkingBudgetOf(body) + 1);
	return (outputLimitOf(body) ?? 0) > most ? withBodyLimit(body, most) : body;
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
