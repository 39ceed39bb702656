import { readFileSync } from "node:fs";
import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import { type BedModel, declareModel } from "../models.ts";

const START = Date.UTC(2025, 0, 6, 9);
const IMAGE_TOKENS = 1200;

interface AssistantParts {
	thinking?: string;
	signature?: string;
	toolCalls?: { name: string; args?: object; id?: string }[];
	/** Any other field of the message, such as `stopReason`, `provider` or `usage`. */
	[field: string]: unknown;
}

interface ResultParts {
	/** Default: the oldest call that has no result yet. */
	toolCallId?: string;
	isError?: boolean;
	images?: object[];
	/** Any other field of the message, such as `details` or `nestedCalls`. */
	[field: string]: unknown;
}

const textBlocks = (text: string) => (text ? [{ type: "text", text }] : []);

function estimate(content): number {
	if (typeof content === "string") return Math.ceil(content.length / 4);
	const sizeOf = (block) =>
		block.type === "image"
			? IMAGE_TOKENS
			: estimate(block.text ?? block.thinking ?? block.name + JSON.stringify(block.arguments));
	return content.reduce((sum, block) => sum + sizeOf(block), 0);
}

/** The entries of a session file, without its header. */
export function readEntries(file: string): SessionEntry[] {
	const lines = readFileSync(file, "utf8").split("\n").filter(Boolean);
	return lines.slice(1).map((line) => JSON.parse(line));
}

/** Builds a version 3 session. The same calls give the same ids and times. */
export class SessionBuilder {
	readonly entries: SessionEntry[] = [];
	/** The id of the newest entry, which the next one hangs from. */
	lastId: string | null = null;
	/** Estimated size of the context; assistant messages report it as their usage. Edits are not subtracted. */
	tokens = 0;
	#model: Pick<BedModel, "api" | "provider" | "id">;
	#openCalls: { id: string; name: string }[] = [];
	#sizes = new Map<string | null, { own: number; total: number }>();

	constructor(model: Pick<BedModel, "api" | "provider" | "id"> = declareModel()) {
		this.#model = model;
	}

	/** Appends any entry, giving it an id, a parent and a time. */
	entry(fields: object, tokens = 0): this {
		const id = (this.entries.length + 1).toString(16).padStart(8, "0");
		const timestamp = new Date(this.#now).toISOString();
		this.entries.push({ ...fields, id, parentId: this.lastId, timestamp } as SessionEntry);
		this.lastId = id;
		this.tokens += tokens;
		this.#sizes.set(id, { own: tokens, total: this.tokens });
		return this;
	}

	/** Appends any message. */
	message(message, tokens = estimate(message.content ?? "")): this {
		return this.entry({ type: "message", message: { timestamp: this.#now, ...message } }, tokens);
	}

	user(text: string, images: object[] = []): this {
		return this.message({ role: "user", content: [...textBlocks(text), ...images] });
	}

	assistant(text: string, { thinking, signature, toolCalls = [], ...fields }: AssistantParts = {}): this {
		const calls = toolCalls.map(({ name, args = {}, id }, index) => ({
			type: "toolCall",
			id: id ?? `past_${this.entries.length + 1}_${index}`,
			name,
			arguments: args,
		}));
		this.#openCalls = [...calls];
		const thoughts =
			thinking === undefined
				? []
				: [{ type: "thinking", thinking, thinkingSignature: signature ?? this.#signatureFor(thinking) }];
		const content = [...thoughts, ...textBlocks(text), ...calls];
		const output = estimate(content);
		const cost = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, total: 0 };
		return this.message({
			role: "assistant",
			content,
			api: this.#model.api,
			provider: this.#model.provider,
			model: this.#model.id,
			usage: { input: this.tokens, output, cacheRead: 0, cacheWrite: 0, totalTokens: this.tokens + output, cost },
			stopReason: calls.length > 0 ? "toolUse" : "stop",
			...fields,
		});
	}

	result(text: string, { images = [], toolCallId = this.#openCalls[0]?.id, ...fields }: ResultParts = {}): this {
		const call = this.#openCalls.find(({ id }) => id === toolCallId);
		if (!toolCallId) throw new Error("No tool call is waiting for a result.");
		this.#openCalls = this.#openCalls.filter((open) => open !== call);
		const content = [...textBlocks(text), ...images];
		return this.message({ role: "toolResult", toolCallId, toolName: call?.name, content, isError: false, ...fields });
	}

	/** A tool call and its result. */
	tool(name: string, args: object, result: string, parts?: ResultParts): this {
		return this.assistant("", { toolCalls: [{ name, args }] }).result(result, parts);
	}

	/** A `!` command, or `!!` with `{ excludeFromContext: true }`. */
	bash(command: string, output: string, fields: { exitCode?: number; excludeFromContext?: boolean } = {}): this {
		const message = { role: "bashExecution", command, output, exitCode: 0, cancelled: false, truncated: false };
		return this.message({ ...message, ...fields }, fields.excludeFromContext ? 0 : estimate(command + output));
	}

	customMessage(customType: string, content: string | object[], fields: object = {}): this {
		return this.entry({ type: "custom_message", customType, content, display: true, ...fields }, estimate(content));
	}

	custom(customType: string, data?: unknown): this {
		return this.entry({ type: "custom", customType, data });
	}

	/** Without `firstKeptEntryId`, keeps from the latest user message. */
	compaction(summary: string, fields: { firstKeptEntryId?: string; details?: unknown; fromHook?: boolean } = {}): this {
		const isUser = (entry) => entry.message?.role === "user";
		const firstKeptEntryId = fields.firstKeptEntryId ?? this.entries.findLast(isUser)?.id ?? null;
		const tokensBefore = this.tokens;
		const first = this.#sizes.get(firstKeptEntryId);
		this.tokens = first ? Math.max(0, tokensBefore - first.total + first.own) : 0;
		return this.entry({ type: "compaction", summary, tokensBefore, ...fields, firstKeptEntryId }, estimate(summary));
	}

	/** Replaces an entry's content in the context, or removes the entry from it with null. */
	contextEdit(targetId: string, content: string | object[] | null): this {
		const blocks = typeof content === "string" ? textBlocks(content) : content;
		return this.entry({ type: "context_edit", targetId, replacement: blocks && { content: blocks } });
	}

	/** Goes back to an earlier entry, as `/tree` does, with or without a summary of the branch left behind. */
	branch(toId: string, summary?: string): this {
		const fromId = this.lastId;
		this.lastId = toId;
		this.tokens = this.#sizes.get(toId)?.total ?? 0;
		return summary === undefined ? this : this.entry({ type: "branch_summary", fromId, summary }, estimate(summary));
	}

	toJsonl(cwd = "/project"): string {
		const timestamp = new Date(START).toISOString();
		const header = { type: "session", version: 3, id: "01940000-0000-7000-8000-000000000001", timestamp, cwd };
		return [header, ...this.entries].map((entry) => `${JSON.stringify(entry)}\n`).join("");
	}

	get #now(): number {
		return START + (this.entries.length + 1) * 5000;
	}

	/** Each API keeps something else in `thinkingSignature`, and Pi parses it when it sends the block back. */
	#signatureFor(text: string): string {
		const id = `rs_past_${this.entries.length + 1}`;
		if (this.#model.api === "anthropic-messages") return `signed-${id}`;
		if (this.#model.api === "openai-completions") return "reasoning_content";
		const summary = [{ type: "summary_text", text }];
		return JSON.stringify({ type: "reasoning", id, summary, encrypted_content: `encrypted-${id}` });
	}
}
