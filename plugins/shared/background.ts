/** Model calls that nobody waits for. They must never hold up the agent, or keep Pi from exiting. */
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Host, ModelRequest, Run } from "../../src/index.ts";
import { isSameModel, modelName } from "./summarizer.ts";

/** How much longer than usual the user's prompt may go unanswered before background work gives way to it. */
const PATIENCE_MS = 1000;
const LIVENESS_CHECK_MS = 200;
const LOCAL_HOST =
	/^https?:\/\/(?:localhost|127\.|10\.|192\.168\.|172\.(?:1[6-9]|2\d|3[01])\.|\[|[^/.:]+[:/]|[^/]+\.(?:local|lan|internal)[:/])/i;

export interface Task<T> {
	/** Never rejects: `undefined` stands for a failure, given in `error`, or an abort. */
	readonly result: Promise<T | undefined>;
	readonly signal: AbortSignal;
	readonly error: unknown;
	abort(): void;
}

/** An SDK session can be disposed of without an event; its context then throws. */
function isAlive(ctx: ExtensionContext): boolean {
	try {
		return ctx.cwd !== undefined;
	} catch {
		return false;
	}
}

/** Runs background tasks, and learns from the agent's own requests whether the server takes one request at a time. */
export class Background {
	readonly #host: Host;
	/** The tasks under way that use the session's own model. */
	readonly #competing = new Set<AbortController>();
	readonly #takesSeveral = new Map<string, boolean>();
	#usualWaitMs = 0;

	constructor(pi: ExtensionAPI, host: Host) {
		this.#host = host;
		let isPrompt = false;
		let request: { sentAt: number; hadRival: boolean; patience?: NodeJS.Timeout } | undefined;
		pi.on("before_agent_start", (_event, ctx) => {
			isPrompt = true;
			if (this.isSerial(ctx)) this.#giveWay(ctx);
		});
		pi.on("before_provider_request", (_event, ctx) => {
			request = { sentAt: performance.now(), hadRival: this.#competing.size > 0 };
			if (isPrompt && request.hadRival && this.#mayBeSerial(ctx.model)) {
				request.patience = setTimeout(() => this.#giveWay(ctx), this.#usualWaitMs * 2 + PATIENCE_MS).unref();
			}
			isPrompt = false;
		});
		pi.on("message_end", () => clearTimeout(request?.patience));
		pi.on("after_provider_response", ({ status }, ctx) => {
			if (!request) return;
			const { sentAt, hadRival, patience } = request;
			const waitedMs = performance.now() - sentAt;
			clearTimeout(patience);
			if (!hadRival) this.#usualWaitMs = Math.max(waitedMs, this.#usualWaitMs * 0.8);
			else if (status === 429) this.#giveWay(ctx);
			else if (this.#mayBeSerial(ctx.model) && waitedMs > this.#usualWaitMs * 2 + PATIENCE_MS) this.#learn(ctx, false);
			else if (this.#competing.size > 0 && !this.isSerial(ctx)) this.#learn(ctx, true);
		});
	}

	/** True once the session's server has made the agent wait for a background request. */
	isSerial({ model }: Pick<ExtensionContext, "model">): boolean {
		return !!model && this.#takesSeveral.get(modelName(model)) === false;
	}

	/** `competes` is false for work that goes to another model than the session's. */
	start<T>(ctx: ExtensionContext, work: (signal: AbortSignal) => Promise<T>, competes = true): Task<T> {
		const controller = new AbortController();
		const signal = AbortSignal.any([controller.signal, this.#host.signal]);
		const liveness = setInterval(() => isAlive(ctx) || controller.abort(), LIVENESS_CHECK_MS).unref();
		if (competes) this.#competing.add(controller);
		let error: unknown;
		const run = async (): Promise<T | undefined> => {
			try {
				return await work(signal);
			} catch (cause) {
				if (!signal.aborted) error = cause;
				return undefined;
			} finally {
				clearInterval(liveness);
				this.#competing.delete(controller);
			}
		};
		return {
			result: run(),
			signal,
			get error(): unknown {
				return error;
			},
			abort: () => controller.abort(),
		};
	}

	/** For the `request` hook. A one-slot server caches one prefix, which a background request must not replace. */
	keepPrefix(request: ModelRequest, { trigger, session }: Run): ModelRequest {
		const replacesPrefix =
			trigger.reason === "background" && !request.cachedMessages && isSameModel(request.model, session.model);
		if (!replacesPrefix || !(this.#mayBeSerial(session.model) || this.isSerial(session))) return request;
		const onPayload = (): never => {
			throw new Error("a background request would replace the server's cached prefix");
		};
		return { ...request, options: { ...request.options, onPayload } };
	}

	#mayBeSerial(model: ExtensionContext["model"]): boolean {
		return !!model && LOCAL_HOST.test(`${model.baseUrl}/`) && this.#takesSeveral.get(modelName(model)) !== true;
	}

	#learn({ model }: ExtensionContext, takesSeveral: boolean): void {
		if (model) this.#takesSeveral.set(modelName(model), takesSeveral);
	}

	#giveWay(ctx: ExtensionContext): void {
		if (this.#competing.size === 0 || !isAlive(ctx)) return;
		this.#learn(ctx, false);
		for (const controller of this.#competing) controller.abort();
	}
}

/** For `host.shared`. */
export function backgroundWork(pi: ExtensionAPI, host: Host): Background {
	return new Background(pi, host);
}
