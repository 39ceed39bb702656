/** Has llama-server process each chat request for real, but answers from a script, since the model talks nonsense. */
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { Log } from "../bed/log.ts";
import { completions } from "../bed/provider/completions.ts";
import { summaryText } from "../bed/provider/replies.ts";
import type { Answer, ReplyFields } from "../bed/provider/types.ts";

export const SUMMARY_MARKS = /<checkpoint-request>|You are a context summarization assistant/;
/** Makes the model write the letter "a" until its limit. */
const MONOTONE = { ignore_eos: true, logit_bias: [["a", 100]] };

export interface Exchange {
	readonly kind: "agent" | "summary";
	readonly startedAt: number;
	/** Missing if Pi hung up. */
	status?: number;
	/** The prompt's tokens that the server worked through, and those that it had cached. */
	processed: number;
	cached: number;
}

export class ScriptedProxy {
	readonly log = new Log<Exchange>();
	/** The agent's next replies. After them it says "Done.". */
	readonly replies: ReplyFields[] = [];
	/** The tokens that the server reads beyond a summary's request, and writes. They keep a slot busy, as slow hardware does. */
	summaryLoad = { reads: 0, writes: 1 };
	readonly #upstream: string;

	constructor(upstream: string) {
		this.#upstream = upstream;
	}

	/** Gives its address. It stops when the test ends. */
	async listen(): Promise<string> {
		const server = createServer((incoming, response) => {
			const forwarding = incoming.method === "POST" ? this.#chat(incoming, response) : this.#get(incoming, response);
			forwarding.catch((error) => response.destroy(error));
		});
		await once(server.listen(0, "127.0.0.1"), "listening");
		onTestFinished(() => server.close().closeAllConnections());
		return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
	}

	of(kind: Exchange["kind"]): Exchange[] {
		return this.log.items.filter((exchange) => exchange.kind === kind);
	}

	async #get({ url }: IncomingMessage, response: ServerResponse): Promise<void> {
		const upstream = await fetch(this.#upstream + url);
		response.writeHead(upstream.status, { "content-type": "application/json" }).end(await upstream.text());
	}

	async #chat(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
		const body = (await json(incoming)) as { model: string; messages: unknown[] };
		const kind = SUMMARY_MARKS.test(JSON.stringify([body.messages[0], body.messages.at(-1)])) ? "summary" : "agent";
		const exchange: Exchange = { kind, startedAt: performance.now(), processed: 0, cached: 0 };
		this.log.add(exchange);
		const { reads, writes } = kind === "summary" ? this.summaryLoad : { reads: 0, writes: 1 };
		if (reads > 0) body.messages.push({ role: "user", content: " the".repeat(reads) });
		const hangUp = new AbortController();
		response.once("close", () => hangUp.abort());
		const upstream = await fetch(this.#upstream + incoming.url, {
			method: "POST",
			headers: { connection: "close" },
			body: JSON.stringify({ ...body, ...MONOTONE, max_tokens: writes }),
			signal: hangUp.signal,
		});
		const text = await upstream.text();
		exchange.status = upstream.status;
		const type = upstream.ok ? "text/event-stream" : "application/json";
		response.writeHead(upstream.status, { server: upstream.headers.get("server") ?? "", "content-type": type });
		if (!upstream.ok) return void response.end(text);

		const lastEvent = text.match(/(?<=^data: )\{.*/gm)?.at(-1);
		const { prompt_n: processed, cache_n: cached } = JSON.parse(lastEvent ?? "").timings;
		Object.assign(exchange, { processed, cached });
		const reply = kind === "summary" ? { text: summaryText({ words: 400 }) } : this.replies.shift();
		const id = `reply_${this.log.items.length}`;
		const answer = {
			...(reply ?? { text: "Done." }),
			id,
			model: body.model,
			toolCalls: (reply?.toolCalls ?? []).map((call) => ({ ...call, id })),
			usage: { input: processed, cacheRead: cached, cacheWrite: 0, output: 100 },
		};
		response.end(completions.stream(answer as Answer).join(""));
	}
}
