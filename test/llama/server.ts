/** A real llama-server in router mode, as Pi's own provider expects it, with its default of four slots. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { dirname } from "node:path";
import { onTestFinished, vi } from "vitest";
import type { Bed } from "../bed/index.ts";

export const MODEL_ID = "random";
const WINDOW = 65_536;

/** Renders the thinking of the replies after `turn.start`, which `setUp` sets. */
function template(setUp: string): string {
	return `{%- set turn = namespace(start=-1) %}${setUp}
{%- for tool in tools or [] %}{{ tool | tojson }}{% endfor %}
{%- for message in messages %}
	{{- '[' + message.role + '] ' }}
	{%- if message.reasoning_content and loop.index0 > turn.start %}<think>{{ message.reasoning_content }}</think>{% endif %}
	{{- message.content or '' }}
	{%- for call in message.tool_calls or [] %}<tool_call>{{ call.function | tojson }}</tool_call>{% endfor %}
	{{- '\\n' }}
{%- endfor %}
{%- if add_generation_prompt %}[assistant] {% if enable_thinking is false %}<think></think>{% endif %}{% endif %}`;
}

export const TEMPLATES = {
	/** As Qwen3's: thinking before the last user message is left out. */
	dropsThinking: template(
		"{%- for message in messages %}{% if message.role == 'user' %}{% set turn.start = loop.index0 %}{% endif %}{% endfor %}",
	),
	keepsThinking: template(""),
};

export async function freePort(): Promise<number> {
	const probe = createServer().listen(0, "127.0.0.1");
	await once(probe, "listening");
	const { port } = probe.address() as AddressInfo;
	await once(probe.close(), "close");
	return port;
}

/** Gives the server's address once the model is loaded. The server stops when the test ends. */
export async function startServer(bed: Bed, model: Buffer, chatTemplate: string): Promise<string> {
	const port = await freePort();
	const options = {
		"--models-dir": dirname(bed.write(bed.agentPath(`llama/${MODEL_ID}.gguf`), model)),
		"--chat-template-file": bed.write(bed.agentPath("template.jinja"), chatTemplate),
		"--host": "127.0.0.1",
		"--port": port,
		"--ctx-size": WINDOW,
		"--threads": 1,
		// Several times faster for this model.
		"--flash-attn": "on",
	};
	const args = [...Object.entries(options).flat().map(String), "--jinja", "--offline"];
	const server = spawn(process.env.LLAMA_SERVER ?? "llama-server", args, { env: bed.env });
	let log = "";
	for (const stream of [server.stdout, server.stderr]) stream.on("data", (chunk) => (log += chunk));
	await once(server, "spawn");
	const exited = once(server, "exit");
	onTestFinished(async () => {
		server.kill();
		await exited;
	});

	const url = `http://127.0.0.1:${port}`;
	const isLoaded = async (): Promise<void> => {
		// The router loads a model when it is first asked about it.
		const response = await fetch(`${url}/props?model=${MODEL_ID}`).catch(() => undefined);
		if (!response?.ok) throw new Error(`llama-server has not loaded the model:\n${log.slice(-2000)}`);
	};
	await vi.waitFor(isLoaded, { timeout: 30_000 });
	return url;
}
