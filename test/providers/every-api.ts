/** A loopback server that answers on every chat API of Pi's. Unlike the bed's provider, it enforces nothing. */
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { crc32, zstdDecompressSync } from "node:zlib";
import { anthropic } from "../bed/provider/anthropic.ts";
import { completions } from "../bed/provider/completions.ts";
import { responses } from "../bed/provider/responses.ts";
import type { Answer } from "../bed/provider/types.ts";
import { summaryText } from "../bed/standalone.ts";

export interface Received {
	kind: "agent" | "summary" | "state";
	body: Record<string, unknown>;
}

const events = (...items: object[]): string[] => items.map((item) => `data: ${JSON.stringify(item)}\n\n`);

function uint32(value: number): Buffer {
	const bytes = Buffer.alloc(4);
	bytes.writeUInt32BE(value);
	return bytes;
}

/** One message of AWS's binary event stream. */
function awsEvent([type, fields]: [string, unknown]): Buffer {
	const header = (name: string, value: string): string =>
		String.fromCharCode(name.length) + name + String.fromCharCode(7, 0, value.length) + value;
	const sealed = (...parts: Buffer[]): Buffer => Buffer.concat([...parts, uint32(crc32(Buffer.concat(parts)))]);
	const headers = Buffer.from(header(":message-type", "event") + header(":event-type", type));
	const payload = Buffer.from(JSON.stringify(fields));
	return sealed(sealed(uint32(headers.length + payload.length + 16), uint32(headers.length)), headers, payload);
}

function bedrock({ text, toolCalls: [call], usage }: Answer): Buffer[] {
	const delta = call ? { toolUse: { input: JSON.stringify(call.args) } } : { text };
	return Object.entries({
		messageStart: { role: "assistant" },
		...(call && {
			contentBlockStart: { contentBlockIndex: 0, start: { toolUse: { toolUseId: call.id, name: call.name } } },
		}),
		contentBlockDelta: { contentBlockIndex: 0, delta },
		contentBlockStop: { contentBlockIndex: 0 },
		messageStop: { stopReason: call ? "tool_use" : "end_turn" },
		metadata: { usage: { inputTokens: usage.input, outputTokens: 0, totalTokens: usage.input } },
	}).map(awsEvent);
}

function gemini({ text, toolCalls: [call], usage }: Answer): string[] {
	return events({
		candidates: [
			{ finishReason: "STOP", content: { role: "model", parts: [call ? { functionCall: call } : { text }] } },
		],
		usageMetadata: { promptTokenCount: usage.input, totalTokenCount: usage.input },
	});
}

function interactions({ id, text, toolCalls: [call], usage }: Answer): string[] {
	const step = call ? { type: "function_call", id: call.id, name: call.name } : { type: "model_output" };
	const delta = call ? { type: "arguments_delta", arguments: JSON.stringify(call.args) } : { type: "text", text };
	const tokens = { total_input_tokens: usage.input, total_tokens: usage.input };
	return events(
		{ event_type: "step.start", index: 0, step },
		{ event_type: "step.delta", index: 0, delta },
		{ event_type: "step.stop", index: 0 },
		{
			event_type: "interaction.completed",
			interaction: { id, status: call ? "requires_action" : "completed", usage: tokens },
		},
	);
}

function radius({ text, toolCalls: [call], usage }: Answer): string[] {
	const toolCall = call && { type: "toolCall", id: call.id, name: call.name, arguments: call.args };
	const block = call
		? [
				{ type: "toolcall_start", id: call.id, toolName: call.name },
				{ type: "toolcall_end", toolCall },
			]
		: [{ type: "text_start" }, { type: "text_end", content: text }];
	const cost = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, total: 0 };
	return events({ type: "start" }, ...block.map((event) => ({ ...event, contentIndex: 0 })), {
		type: "done",
		reason: call ? "toolUse" : "stop",
		usage: { ...usage, totalTokens: usage.input, cost },
	});
}

const STREAMS: Record<string, (answer: Answer) => (string | Buffer)[]> = {
	"anthropic-messages": anthropic.stream,
	"azure-openai-responses": responses.stream,
	"bedrock-converse-stream": bedrock,
	"google-generative-ai": gemini,
	"google-interactions": interactions,
	"google-vertex": gemini,
	"mistral-conversations": completions.stream,
	"openai-codex-responses": responses.stream,
	"openai-completions": completions.stream,
	"openai-responses": responses.stream,
	"pi-messages": radius,
};

export class EveryApi {
	requests: Received[] = [];
	/** The sizes of output for which the agent's next replies call the `emit` tool. */
	emits: number[] = [];
	#stream = anthropic.stream as (typeof STREAMS)[string];
	#answers = 0;
	readonly #server = createServer(async (request, response) => {
		const bytes = await buffer(request);
		const json = String(request.headers["content-encoding"] === "zstd" ? zstdDecompressSync(bytes) : bytes);
		const type = this.#stream === bedrock ? "application/vnd.amazon.eventstream" : "text/event-stream";
		response.writeHead(200, { "content-type": type });
		for (const chunk of this.#stream(this.#answer(json))) response.write(chunk);
		response.end();
	});

	async listen(): Promise<string> {
		await once(this.#server.listen(0, "127.0.0.1"), "listening");
		return `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
	}

	/** Forgets the requests so far, and answers the next ones in this API's form. */
	speak(api: string): void {
		if (!STREAMS[api]) throw new Error(`Pi has a new API, ${api}. Teach this server to answer on it.`);
		this.#stream = STREAMS[api];
		this.requests = [];
		this.emits = [];
	}

	close(): void {
		this.#server.close().closeAllConnections();
	}

	#answer(json: string): Answer {
		const kind = json.includes("<state-request>")
			? "state"
			: json.includes("<checkpoint-request>")
				? "summary"
				: "agent";
		const body = JSON.parse(json);
		this.requests.push({ kind, body });
		const id = String(++this.#answers).padStart(9, "a");
		const chars = kind === "agent" ? this.emits.shift() : undefined;
		return {
			id,
			model: body.model,
			thinking: "Hm.",
			signature: btoa(id),
			text: chars ? undefined : { agent: "Done.", summary: summaryText(), state: '{"edits":[]}' }[kind],
			toolCalls: chars ? [{ id, name: "emit", args: { chars } }] : [],
			usage: { input: Math.ceil(json.length / 4), output: 0, cacheRead: 0, cacheWrite: 0 },
		};
	}
}
