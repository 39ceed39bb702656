export const APIS = ["anthropic-messages", "openai-completions", "openai-responses", "openai-codex-responses"] as const;
export type Api = (typeof APIS)[number];

export type RequestKind = "agent" | "summary" | "pi-summary" | "state" | "remote-compaction";

export interface Usage {
	/** Input tokens neither read from the cache nor written to it. */
	input: number;
	cacheRead: number;
	cacheWrite: number;
	output: number;
}

export interface ToolCall {
	id: string;
	name: string;
	args: Record<string, unknown>;
}

export interface Message {
	role: "user" | "assistant" | "tool" | "system";
	/** Plain text only: thinking and tool results have their own fields. */
	text: string;
	toolCalls: ToolCall[];
	toolResults: { id: string; text: string; isError?: boolean }[];
	/** Base64 data, images inside tool results included. */
	images: string[];
	thinking: { text: string; signature?: string }[];
}

/** A piece of the prompt as the cache and the token counter see it. */
export interface Block {
	/** Two blocks are the same when their keys are. */
	key: string;
	text: string;
	images?: number;
	/** Carries Anthropic's `cache_control`. */
	marker?: boolean;
	isThinking?: boolean;
	/** Text of the user's, as opposed to a tool result. */
	opensTurn?: boolean;
}

/** What a dialect reads out of a request body. */
export interface Prompt {
	system: string;
	messages: Message[];
	/** Tool names. */
	tools: string[];
	/** As sent: Anthropic's `thinking`, Completions' `reasoning_effort`, Responses' `reasoning`. */
	thinking: unknown;
	maxTokens: number | undefined;
	toolChoice: unknown;
	cacheKey?: string;
	blocks: Block[];
}

export interface RecordedRequest extends Omit<Prompt, "blocks"> {
	api: Api;
	provider: string;
	model: string;
	kind: RequestKind;
	/** As sent. The other fields describe the whole conversation, also when the body continues a thread. */
	body: Record<string, unknown>;
	headers: Record<string, string | string[] | undefined>;
	/** Size of the body, uncompressed. */
	bytes: number;
	/** System prompt, text, thinking, tool calls and tool results in one string. */
	readonly text: string;
	/** Text of the last user message. */
	lastText: string;
	/** Size of the whole prompt, cached or not. */
	tokens: number;
	cacheMarkers: number;
	thread?: "create" | "continue";
	/** Thinking blocks bound to another prefix, which the request allowed the provider to drop. */
	droppedThinking: number;
	/** Zero for a request that was refused. */
	usage: Usage;
	/** Undefined until answered, and for good if no answer was sent. */
	status?: number;
	/** Why the provider refused the request by itself. */
	refusal?: Refusal["reason"];
	/** All three in `performance.now()` time. `servedAt` is later than `startedAt` when waiting for the one slot. */
	startedAt: number;
	servedAt?: number;
	endedAt?: number;
	/** The client hung up first. */
	aborted: boolean;
	/** Resolves when the exchange is over, however it ended. */
	done: Promise<void>;
}

export interface Refusal {
	reason:
		| "body-limit"
		| "overflow"
		| "pairing"
		| "role-order"
		| "thinking-budget"
		| "signature"
		| "cache-markers"
		| "thread"
		| "model";
	status: number;
	message: string;
	code?: string;
}

export interface ReplyFields {
	text?: string;
	thinking?: string;
	/** Anthropic's signature or Responses' encrypted content. Made up when left out. */
	signature?: string;
	toolCalls?: { name: string; args?: Record<string, unknown>; id?: string }[];
	/** Raw Responses output items, sent first. */
	items?: object[];
	/** `refusal` is for Anthropic only. */
	stop?: "length" | "refusal";
	usage?: Partial<Usage>;
	/** An HTTP error. A string `body` is sent as is, an object as JSON; otherwise `message` and `code` are wrapped. */
	error?: { status: number; message?: string; code?: string; body?: string | object };
	/** Closes the connection before the headers, or after half of the events. */
	drop?: true | "mid-stream";
	delayMs?: number;
	gate?: Promise<unknown>;
	/** Never answers. */
	hang?: boolean;
}

export type Reply = string | ReplyFields | ((request: RecordedRequest) => Reply | Promise<Reply>);

/** A successful reply with nothing left to decide. */
export interface Answer extends Pick<ReplyFields, "text" | "thinking" | "items" | "stop"> {
	id: string;
	model: string;
	signature: string;
	toolCalls: ToolCall[];
	usage: Usage;
}

export interface Dialect {
	api: Api;
	/** How the request's path ends. */
	path: string;
	parse(body): Prompt;
	/** Server-sent events, each with its closing blank line. */
	stream(answer: Answer): string[];
	errorBody(status: number, message: string, code?: string): object;
	overflow(tokens: number, window: number): string;
	orphanResult(id: string): string;
	missingResult(id: string): string;
}

export interface ProviderOptions {
	/** Default: four characters a token. */
	countTokens?: (text: string) => number;
	/** Default 1,200, as in Pi's own estimate. */
	imageTokens?: number;
	/** The window that is enforced, when it differs from the one declared to Pi. */
	contextWindow?: number;
	/** Larger bodies get a 413. */
	maxBodyBytes?: number;
	/** Shorter prefixes are not cached. Default 1,024. */
	minCacheTokens?: number;
	/** A cached prefix is lost this long after its last use, by the clock `now`. Default: never. */
	cacheLifetime?: { ms: number; now(): number };
	/** OpenAI's dialects: as from GPT-5.6 on, what enters the cache is billed as a write. */
	billsCacheWrites?: boolean;
	/** Anthropic: a thinking signature is valid only after the prefix that produced it. */
	boundSignatures?: boolean;
	/** As on older Claude and GPT models, thinking before the user's latest text leaves the prompt. */
	dropsEarlierThinking?: boolean;
	/** As on Mistral, a user message may not follow a tool result. */
	strictRoles?: boolean;
	/** If set, the output limit must fit the window beside the input, counted this many times: 1.12 on OpenRouter. */
	inputFactor?: number;
	/** One request at a time, and only the last one stays cached. */
	oneSlot?: boolean;
	/** Sends status 200 before a request has its turn, so no scripted error can follow. */
	earlyHeaders?: boolean;
	/** Set to false in long runs: a finished request then keeps its figures but not its content. */
	keepContent?: boolean;
}
