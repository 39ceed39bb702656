import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse, STATUS_CODES } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { zstdDecompressSync } from "node:zlib";
import { Log } from "../log.ts";
import { anthropic } from "./anthropic.ts";
import { type CountedBlock, PrefixCache } from "./cache.ts";
import { codex } from "./codex.ts";
import { completions } from "./completions.ts";
import { forgetContent, recordRequest } from "./record.ts";
import { logIfAsked, Script, summaryText } from "./replies.ts";
import { responses } from "./responses.ts";
import { refusalFor } from "./rules.ts";
import { sign } from "./signatures.ts";
import { Threads } from "./threads.ts";
import type { Answer, Dialect, ProviderOptions, RecordedRequest, ReplyFields, RequestKind } from "./types.ts";
import { flatten, message, withoutEarlierThinking } from "./wire.ts";

// Codex comes first because its path ends like that of Responses.
const DIALECTS = [anthropic, completions, codex, responses];

type Match = RequestKind | ((request: RecordedRequest) => boolean);
type Model = { provider: string; id: string; contextWindow: number };
type Exchange = { request: RecordedRequest; dialect: Dialect; response: ServerResponse };

const matcher = (match: Match = () => true) =>
	typeof match === "string" ? (request: RecordedRequest) => request.kind === match : match;

function sendError({ request, dialect, response }: Exchange, error: NonNullable<ReplyFields["error"]>): void {
	const { status, message = STATUS_CODES[status] ?? "Error", code } = error;
	const body = error.body ?? dialect.errorBody(status, message, code);
	request.status = status;
	response.writeHead(status, { "content-type": typeof body === "string" ? "text/html" : "application/json" });
	response.end(typeof body === "string" ? body : JSON.stringify(body));
}

/** A model provider on 127.0.0.1. The first segment of a request's path is the provider's id. */
export class LoopbackProvider {
	readonly agent = new Script("Done.");
	/** Answers both our summary requests and Pi's own. */
	readonly summary = new Script((request) =>
		request.kind === "summary" ? summaryText() + logIfAsked(request) : "## Goal\nSummarized by Pi.",
	);
	readonly state = new Script("No changes.");
	readonly remoteCompaction = new Script(() => ({
		items: [{ type: "compaction", encrypted_content: `artifact-${this.requestsOf("remote-compaction").length}` }],
	}));
	/** May be changed while a test runs. */
	readonly options: ProviderOptions;
	/** What reply handlers threw, and requests that could not be read. `close` throws the first. */
	readonly faults: unknown[] = [];
	/** WebSocket upgrades, all refused. */
	upgradeAttempts = 0;

	#models: Model[];
	#log = new Log<RecordedRequest>();
	#cache = new PrefixCache();
	#threads = new Threads();
	#slot: Promise<unknown> = Promise.resolve();
	#answers = 0;
	#server = createServer({ keepAliveTimeout: 0 }, (incoming, response) => {
		this.#receive(incoming, response).catch((error) => {
			if (incoming.complete) this.faults.push(error);
			response.destroy();
		});
	}).on("upgrade", (_incoming, socket) => {
		this.upgradeAttempts++;
		socket.on("error", () => {}).end("HTTP/1.1 426 Upgrade Required\r\nconnection: close\r\n\r\n");
	});

	constructor(models: Model[], options: ProviderOptions = {}) {
		this.#models = models;
		this.options = { ...options };
	}

	async listen(): Promise<this> {
		await once(this.#server.listen(0, "127.0.0.1"), "listening");
		return this;
	}

	async close(): Promise<void> {
		this.#server.close().closeAllConnections();
		if (this.faults.length > 0) throw this.faults[0];
	}

	get url(): string {
		return `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
	}

	get requests(): RecordedRequest[] {
		return this.#log.items;
	}

	requestsOf(match: Match): RecordedRequest[] {
		return this.requests.filter(matcher(match));
	}

	lastRequest(match?: Match): RecordedRequest {
		const request = this.requests.findLast(matcher(match));
		if (!request) throw new Error(`No such request among: ${this.requests.map(({ kind }) => kind).join(", ")}`);
		return request;
	}

	/** The first matching request from now on: call this before the action that causes it. */
	nextRequest(match?: Match): Promise<RecordedRequest> {
		return this.#log.waitFor(matcher(match), this.requests.length);
	}

	/** The `count`th matching request, whether it has arrived already or not. */
	waitForRequest(match: Match, count = 1): Promise<RecordedRequest> {
		let seen = 0;
		return this.#log.waitFor((request) => matcher(match)(request) && ++seen === count);
	}

	/** As after a long pause: cached prefixes and threads are gone. */
	expireCache(): void {
		this.#cache.clear();
		this.#threads.clear();
	}

	#count(text: string): number {
		return Math.ceil(this.options.countTokens?.(text) ?? text.length / 4);
	}

	async #receive(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
		const startedAt = performance.now();
		const closed = new Promise((resolve) => response.once("close", resolve));
		const { pathname } = new URL(incoming.url ?? "", "http://127.0.0.1");
		const raw = await buffer(incoming);
		const dialect = DIALECTS.find(({ path }) => pathname.endsWith(path));
		if (!dialect) throw new Error(`The loopback provider serves nothing at ${pathname}`);

		const json = incoming.headers["content-encoding"] === "zstd" ? zstdDecompressSync(raw) : raw;
		const sent = JSON.parse(json.toString());
		const thread = this.#threads.expand(sent);
		const prompt = dialect.parse(thread.body);
		const rendered = this.options.dropsEarlierThinking ? withoutEarlierThinking(prompt.blocks) : prompt.blocks;
		const blocks = rendered.map((block) => ({
			...block,
			tokens: this.#count(block.text) + (block.images ?? 0) * (this.options.imageTokens ?? 1200),
		}));
		const done = Promise.withResolvers<void>();
		const envelope = {
			api: dialect.api,
			provider: pathname.split("/")[1],
			headers: incoming.headers,
			bytes: json.length,
			tokens: blocks.reduce((sum, block) => sum + block.tokens, 0),
			startedAt,
			done: done.promise,
		};
		const request = recordRequest(envelope, sent, prompt);
		const exchange = { request, dialect, response };
		const model = this.#models.find(({ provider, id }) => provider === request.provider && id === request.model);
		const window = model && (this.options.contextWindow ?? model.contextWindow);
		const refusal = thread.refusal ?? refusalFor(request, dialect, window, this.options);
		request.refusal = refusal?.reason;
		this.#log.add(request);

		const slotFree = this.options.oneSlot ? this.#slot : undefined;
		if (slotFree) this.#slot = slotFree.then(() => closed);
		let dropped = false;
		const serve = async () => {
			if (refusal) return sendError(exchange, refusal);
			if (this.options.earlyHeaders) response.writeHead(200, { "content-type": "text/event-stream" }).flushHeaders();
			await slotFree;
			if (response.closed) return;
			request.servedAt = performance.now();
			const reply = await this.#replyTo(request, blocks, closed);
			if (response.closed) return;
			dropped = Boolean(reply.drop);
			this.#send(exchange, reply, thread.body);
		};
		try {
			await Promise.race([serve(), closed]);
			request.aborted = request.status === undefined && !dropped;
		} finally {
			request.endedAt = performance.now();
			if (this.options.keepContent === false) forgetContent(request);
			done.resolve();
		}
	}

	async #replyTo(request: RecordedRequest, blocks: CountedBlock[], closed: Promise<unknown>): Promise<ReplyFields> {
		const scripts = { agent: this.agent, state: this.state, "remote-compaction": this.remoteCompaction };
		// The prompt is cached before the reply is known, because a provider reads it before it writes.
		const { input, cacheRead, cacheWrite, undo } = this.#cache.use(request, blocks, this.options);
		request.usage = { input, cacheRead, cacheWrite, output: 0 };
		const reply: ReplyFields = await (scripts[request.kind] ?? this.summary).next(request);
		if (reply.error || reply.drop === true) {
			undo();
			request.usage = { input: 0, cacheRead: 0, cacheWrite: 0, output: 0 };
		}
		await reply.gate;
		if (reply.delayMs) await sleep(reply.delayMs, undefined, { ref: false });
		if (reply.hang) await closed;
		return reply;
	}

	#send(exchange: Exchange, reply: ReplyFields, expandedBody: object): void {
		const { request, dialect, response } = exchange;
		if (reply.error) sendError(exchange, reply.error);
		else if (reply.drop === true) response.destroy();
		else {
			const answer = this.#answer(request, reply);
			const events = dialect.stream(answer);
			request.usage = answer.usage;
			request.status = 200;
			if (!response.headersSent) response.writeHead(200, { "content-type": "text/event-stream" });
			if (reply.drop) response.write(events.slice(0, Math.ceil(events.length / 2)).join(""), () => response.destroy());
			else response.end(events.join(""));
			if (!reply.drop) this.#threads.remember(expandedBody, answer);
		}
	}

	#answer(request: RecordedRequest, reply: ReplyFields): Answer {
		const id = `reply_${++this.#answers}`;
		const toolCalls = (reply.toolCalls ?? []).map(({ name, args = {}, ...call }, index) => ({
			id: call.id ?? `call_${this.#answers}_${index}`,
			name,
			args,
		}));
		let { text = "", stop } = reply;
		// Agent turns are exempt, so that a recorded turn replays whole when Pi has shrunk the limit.
		const limit = request.kind === "agent" ? Infinity : (request.maxTokens ?? Infinity);
		if (this.#count(text) > limit) {
			text = text.slice(0, Math.floor((text.length * limit) / this.#count(text)));
			stop = "length";
		}
		const output = this.#count((reply.thinking ?? "") + flatten(message("assistant", { text, toolCalls })));
		const signature = reply.signature ?? (reply.thinking === undefined ? "" : sign(reply.thinking, request));
		const usage = { ...request.usage, output, ...reply.usage };
		return { ...reply, id, model: request.model, text, stop, toolCalls, signature, usage };
	}
}
