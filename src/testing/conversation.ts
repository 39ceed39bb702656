import {
	type AssistantMessage,
	fauxAssistantMessage,
	fauxText,
	fauxThinking,
	fauxToolCall,
	type ImageContent,
	type JsonObject,
	type ToolResultMessage,
} from "@earendil-works/pi-ai";
import { type ContextEditEntry, SessionManager } from "@earendil-works/pi-coding-agent";

const START = Date.UTC(2025, 0, 1);
const PIXEL: ImageContent = {
	type: "image",
	mimeType: "image/png",
	data: "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==",
};

/** A Pi session in memory, built message by message. Messages are one second apart. */
export class Conversation {
	/** Pi's own session, for anything that the methods here do not cover. */
	readonly session: SessionManager;
	#ticks = 0;
	#cutAfter: { readonly id: string | null } | undefined;
	#fillerId: string | undefined;

	constructor(cwd: string = process.cwd()) {
		this.session = SessionManager.inMemory(cwd);
	}

	/** The id of the entry that was added last. */
	get lastId(): string {
		return this.session.getLeafId() ?? "";
	}

	/** Adds any message as it is. */
	message(message: Parameters<SessionManager["appendMessage"]>[0]): this {
		this.session.appendMessage(message);
		return this;
	}

	/** What the user typed, with a number of attached images. */
	user(text: string, { images = 0 }: { images?: number } = {}): this {
		return this.message({ role: "user", content: withImages(text, images), timestamp: this.#now() });
	}

	/** A reply. `fields` overrides any part of it, such as `stopReason` or `usage`. */
	assistant(content: string | AssistantMessage["content"], fields: Partial<AssistantMessage> = {}): this {
		const reply = fauxAssistantMessage(content as string, { timestamp: this.#now() });
		return this.message({ ...reply, provider: "test", model: "model", ...fields });
	}

	/** A reply that starts with reasoning. */
	thinking(thought: string, text?: string): this {
		return this.assistant([fauxThinking(thought), ...(text ? [fauxText(text)] : [])]);
	}

	/** A tool call and its result: two entries. */
	tool(
		name: string,
		args: JsonObject,
		result = "ok",
		{ failed = false, images = 0, details }: { failed?: boolean; images?: number; details?: unknown } = {},
	): this {
		const call = fauxToolCall(name, args, { id: `call_${this.#ticks}` });
		return this.assistant([call], { stopReason: "toolUse" }).message({
			role: "toolResult",
			toolCallId: call.id,
			toolName: name,
			content: withImages(result, images),
			details: details as ToolResultMessage["details"],
			isError: failed,
			timestamp: this.#now(),
		});
	}

	/** A tool call whose result is an error. */
	failedTool(name: string, args: JsonObject, error: string): this {
		return this.tool(name, args, error, { failed: true });
	}

	/** A command that the user ran with `!`, or with `!!` if `hidden`. */
	shell(
		command: string,
		output = "",
		{ exitCode = 0, hidden = false }: { exitCode?: number; hidden?: boolean } = {},
	): this {
		const outcome = { exitCode, cancelled: false, truncated: false, excludeFromContext: hidden };
		return this.message({ role: "bashExecution", command, output, ...outcome, timestamp: this.#now() });
	}

	/** An extension's message, which the model sees. */
	customMessage(customType: string, text: string, details?: unknown): this {
		this.session.appendCustomMessageEntry(customType, text, true, details);
		return this;
	}

	/** An extension's stored data, which the model does not see. */
	customEntry(customType: string, data?: unknown): this {
		this.session.appendCustomEntry(customType, data);
		return this;
	}

	/** Replaces what the model sees of an earlier entry (see {@link Conversation.lastId}); `null` hides it. */
	edit(entryId: string, text: string | null): this {
		const replacement: ContextEditEntry["replacement"] = text === null ? null : { content: [fauxText(text)] };
		this.session.appendContextEdit(entryId, replacement);
		return this;
	}

	/** The next compaction summarizes what came before this point, and keeps what follows. */
	cut(): this {
		this.#cutAfter = { id: this.session.getLeafId() };
		return this;
	}

	/** An earlier compaction, at {@link Conversation.firstKept} unless another entry is named. */
	compaction(summary: string, details?: unknown, firstKeptEntryId: string = this.firstKept(), tokensBefore = 0): this {
		this.session.appendCompaction(summary, firstKeptEntryId, tokensBefore, details, details !== undefined);
		this.#cutAfter = undefined;
		return this;
	}

	/** The entry after {@link Conversation.cut}. Pi always keeps something, so without one "Continue." is added. */
	firstKept(): string {
		const cut = this.#cutAfter;
		const marked = cut && this.session.getBranch().find((entry) => entry.parentId === cut.id);
		if (marked) return marked.id;
		if (this.#fillerId !== this.lastId) this.#fillerId = this.user("Continue.").lastId;
		return this.lastId;
	}

	#now(): number {
		return START + 1000 * this.#ticks++;
	}
}

function withImages(text: string, images: number): ToolResultMessage["content"] {
	return [fauxText(text), ...Array.from({ length: images }, () => PIXEL)];
}

/** Starts a conversation. `cwd` is the working directory that plugins see. */
export function conversation({ cwd }: { cwd?: string } = {}): Conversation {
	return new Conversation(cwd);
}
