/** A real Ollama that reads and counts each request, behind a proxy that answers from a script. */
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { promisify } from "node:util";
import { onTestFinished, vi } from "vitest";
import { type Bed, summaryText } from "../bed/index.ts";
import { completions } from "../bed/provider/completions.ts";
import type { Answer, ReplyFields } from "../bed/provider/types.ts";
import { SUMMARY_MARKS } from "./proxy.ts";
import { freePort, MODEL_ID } from "./server.ts";

const TEMPLATE = `{{ range .Tools }}{{ . }}{{ end }}{{ range .Messages }}[{{ .Role }}] {{ .Content }}{{ range .ToolCalls }}<tool_call>{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}</tool_call>{{ end }}
{{ end }}[assistant] `;

export const factsIn = (text: string): string[] => [...new Set(text.match(/FACT-\d+/g))];

/** Gives the server's address once it has the model. It stops when the test ends. */
export async function startOllama(bed: Bed, model: Buffer, window: number): Promise<string> {
	const program = process.env.OLLAMA ?? "ollama";
	const host = `127.0.0.1:${await freePort()}`;
	const settings = { OLLAMA_HOST: host, OLLAMA_NO_CLOUD: "1", OLLAMA_FLASH_ATTENTION: "1" };
	const env = { ...bed.env, ...settings, HOME: bed.agentPath("ollama"), OLLAMA_CONTEXT_LENGTH: String(window) };
	const weights = bed.write(bed.agentPath("ollama/model.gguf"), model);
	const recipe = `FROM ${weights}\nPARAMETER num_thread 1\nTEMPLATE """${TEMPLATE}"""\n`;
	const server = spawn(program, ["serve"], { env, stdio: "ignore" });
	await once(server, "spawn");
	const exited = once(server, "exit");
	onTestFinished(async () => {
		server.kill();
		await exited;
	});
	await vi.waitFor(() => fetch(`http://${host}`), { timeout: 30_000 });
	const file = bed.write(bed.agentPath("ollama/Modelfile"), recipe);
	await promisify(execFile)(program, ["create", MODEL_ID, "--file", file], { env });
	return `http://${host}`;
}

export interface Exchange {
	readonly kind: "agent" | "summary";
	readonly count: number;
	/** The facts in the request, and those of them that reached the model. */
	readonly sent: string[];
	readonly seen: string[];
}

/** Its summaries repeat just the facts that Ollama showed the model. */
export class OllamaProxy {
	readonly exchanges: Exchange[] = [];
	/** The agent's next replies. After them it says "Done.". */
	readonly replies: ReplyFields[] = [];
	/** Another server may take the place of the first, as after a restart. */
	upstream = { url: "", window: 0 };

	/** Gives its address. It stops when the test ends. */
	async listen(): Promise<string> {
		const server = createServer((incoming, response) => {
			this.#chat(incoming, response).catch((error) => response.writeHead(400).end(String(error)));
		});
		await once(server.listen(0, "127.0.0.1"), "listening");
		onTestFinished(() => server.close().closeAllConnections());
		return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
	}

	async #ask(body: object) {
		const options = { stream: false, stream_options: undefined, max_tokens: 1, max_completion_tokens: undefined };
		const request = { method: "POST", body: JSON.stringify({ ...body, ...options }) };
		const response = await fetch(`${this.upstream.url}/v1/chat/completions`, request);
		if (!response.ok) throw new Error(await response.text());
		return JSON.parse(await response.text());
	}

	async #chat(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
		const body = (await json(incoming)) as { model: string; messages: unknown[] };
		const kind = SUMMARY_MARKS.test(JSON.stringify([body.messages[0], body.messages.at(-1)])) ? "summary" : "agent";
		const count = (await this.#ask(body)).usage.prompt_tokens;
		const rendered = (await this.#ask({ ...body, _debug_render_only: true }))._debug_info.rendered_template;
		// One message that is too long is cut after it has been rendered, so none of it is sure to be seen.
		const seen = count >= this.upstream.window - 1 ? [] : factsIn(rendered);
		this.exchanges.push({ kind, count, sent: factsIn(JSON.stringify(body)), seen });
		const summary = { text: summaryText({ words: 150, progress: `Found ${seen.join(", ")}.` }) };
		const reply = kind === "summary" ? summary : (this.replies.shift() ?? { text: "Done." });
		const id = `reply_${this.exchanges.length}`;
		const toolCalls = (reply.toolCalls ?? []).map((call) => ({ ...call, id }));
		const usage = { input: count, cacheRead: 0, cacheWrite: 0, output: 30 };
		response.writeHead(200, { "content-type": "text/event-stream" });
		response.end(completions.stream({ ...reply, id, model: body.model, toolCalls, usage } as Answer).join(""));
	}
}
