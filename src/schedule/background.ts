/** Model calls that nobody waits for. They must never hold up the agent, or keep Pi from exiting. */

import { modelsAreEqual } from "@earendil-works/pi-ai";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { hasLocalAddress, LocalServers, untilSlotIsFree } from "../pi/local-servers.ts";
import { OtherWriter } from "../pi/other-writer.ts";
import type { Task } from "../pipeline/host.ts";
import type { ModelRequest } from "../pipeline/run.ts";
import { brokeOff } from "../session/messages.ts";
import { findModel, modelName } from "../session/models.ts";
import type { Settings } from "../settings/schema.ts";

/** How much longer than usual the user's prompt may go unanswered before background work gives way to it. */
const PATIENCE_MS = 1000;
/** Later in a run, a request may also be slow because it brings a large tool result. */
const MID_RUN_PATIENCE_MS = 3000;
/** A longer wait is a cold cache, and says nothing of the next request. */
const LONGEST_USUAL_WAIT_MS = 5000;
/** Of two requests sent closer together than this, either may have reached the server first. */
const HEAD_START_MS = 50;
const CHECK_MS = 50;
/** For how many of the agent's replies a server is taken to be serial. Each repeat makes it four times as many. */
const SERIAL_REPLIES = { refused: 1, slow: 32 };

/** Whether the summarizer that the settings name is on the session's own server. */
export function sharesServer(ctx: ExtensionContext, { model }: Settings): boolean {
	const summarizer = findModel(ctx.modelRegistry, model);
	return !summarizer || summarizer.baseUrl === ctx.model?.baseUrl;
}

/** An SDK session can be disposed of without an event; its context then throws. */
function isAlive(ctx: ExtensionContext): boolean {
	try {
		return ctx.cwd !== undefined;
	} catch {
		return false;
	}
}

/** A request of the agent to an unknown server at a local address. */
interface Watched {
	readonly sentAt: number;
	readonly hadRival: boolean;
	/** Set until the first token comes. Some servers send their headers while the request is still queued. */
	stopWaiting?: () => void;
}

/** Runs background tasks, and learns from the agent's own requests whether the server takes one request at a time. */
export class Background {
	readonly #until: AbortSignal;
	readonly #local: LocalServers;
	/** The tasks under way that use the session's own server. */
	readonly #competing = new Set<AbortController>();
	readonly #running = new Set<AbortController>();
	readonly #otherWriter = new OtherWriter();
	readonly #takesSeveral = new Set<string>();
	readonly #serial = new Map<string, { repliesLeft: number; strikes: number }>();
	#usualWaitMs = 0;
	#watched: Watched | undefined;
	/** When the latest request of those tasks was sent. */
	#rivalSentAt = Infinity;
	/** The latest of their requests that was aborted. The server may still be at work on it. */
	#abandoned: { sentAt: number; abortedAt: number } | undefined;

	constructor(pi: ExtensionAPI, until: AbortSignal) {
		this.#until = until;
		this.#local = new LocalServers(pi);
		let isPrompt = false;
		pi.on("agent_start", (_event, ctx) => {
			isPrompt = true;
			if (this.#isSerial(ctx)) this.#giveWay(ctx);
		});
		pi.on("before_provider_request", async (_event, ctx) => {
			const { model } = ctx;
			if (this.#abandoned && model && this.#local.isLlamaCpp(model)) await untilSlotIsFree(ctx, model, this.#abandoned);
			this.#abandoned = undefined;
			this.#watched?.stopWaiting?.();
			const patienceMs = isPrompt ? PATIENCE_MS : MID_RUN_PATIENCE_MS;
			this.#watched = this.#mayBeSerial(model) ? this.#watch(pi, ctx, patienceMs) : undefined;
			isPrompt = false;
		});
		pi.on("after_provider_response", ({ status }, ctx) => {
			if (status === 429) this.#giveWay(ctx, "refused");
		});
		pi.on("message_end", ({ message }, ctx) => {
			if (message.role !== "assistant" || !ctx.model) return;
			const name = modelName(ctx.model);
			const serial = brokeOff(message) ? undefined : this.#serial.get(name);
			if (serial && serial.repliesLeft > 0) serial.repliesLeft--;
			else if (serial && this.#competing.size > 0) serial.strikes = Math.max(0, serial.strikes - 1);
			const watched = this.#watched;
			if (!watched) return;
			watched.stopWaiting?.();
			this.#watched = undefined;
			// One slot also answers at once if the agent was first in its queue, so only overtaking proves a second.
			const hasOvertaken = this.#competing.size > 0 && this.#rivalSentAt + HEAD_START_MS < watched.sentAt;
			if (hasOvertaken && !brokeOff(message) && !this.#isSerial(ctx)) this.#takesSeveral.add(name);
		});
	}

	draftsBetweenRuns(ctx: ExtensionContext, settings: Settings): boolean {
		return this.#isSerial(ctx) && sharesServer(ctx, settings);
	}

	/** True for a local server, and for a while for any other that has made the agent wait for a background request. */
	#isSerial({ model }: Pick<ExtensionContext, "model">): boolean {
		return !!model && (this.#local.serves(model) || !!this.#serial.get(modelName(model))?.repliesLeft);
	}

	/** `competes` is false for work that goes to another server than the session's. */
	start<T>(ctx: ExtensionContext, work: (signal: AbortSignal) => Promise<T>, competes = true): Task<T> {
		const controller = new AbortController();
		const signal = AbortSignal.any([controller.signal, this.#until]);
		const check = setInterval(() => (isAlive(ctx) ? this.mayStore(ctx) : controller.abort()), CHECK_MS).unref();
		this.#running.add(controller);
		if (competes) this.#competing.add(controller);
		controller.signal.addEventListener("abort", () => {
			if (!this.#competing.has(controller) || this.#rivalSentAt === Infinity) return;
			this.#abandoned = { sentAt: this.#rivalSentAt, abortedAt: performance.now() };
		});
		let error: unknown;
		const run = async (): Promise<T | undefined> => {
			try {
				if (!this.mayStore(ctx)) return undefined;
				return await work(signal);
			} catch (cause) {
				if (!signal.aborted) error = cause;
				return undefined;
			} finally {
				clearInterval(check);
				this.#running.delete(controller);
				this.#competing.delete(controller);
				if (competes) this.#rivalSentAt = Infinity;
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

	/** False while a second Pi has written the session's last line. All tasks then end, since they could store nothing. */
	mayStore(ctx: ExtensionContext): boolean {
		if (!this.#otherWriter.hasLastLine(ctx)) return true;
		for (const controller of this.#running) controller.abort();
		return false;
	}

	/** Notes when a task sends its request. A one-slot server caches one prefix, which a draft must not replace. */
	adapt(request: ModelRequest, model: ExtensionContext["model"], isDraft: boolean): ModelRequest {
		const isSameServer = request.model.baseUrl === model?.baseUrl;
		// To load another model, a local server may unload the session's.
		const mayEvict = modelsAreEqual(request.model, model) || (isSameServer && this.#local.serves(request.model));
		const replacesPrefix = isDraft && !request.cachedMessages && mayEvict;
		const onPayload = async (payload: unknown): Promise<unknown> => {
			if (replacesPrefix && (this.#mayBeSerial(model) || this.#isSerial({ model }))) {
				throw new Error("a background request would replace the server's cached prefix");
			}
			const body = await request.options?.onPayload?.(payload, request.model);
			if (this.#competing.size > 0 && isSameServer) this.#rivalSentAt = performance.now();
			return body;
		};
		return { ...request, options: { ...request.options, onPayload } };
	}

	#watch(pi: ExtensionAPI, ctx: ExtensionContext, patienceMs: number): Watched {
		const watched: Watched = { sentAt: performance.now(), hadRival: this.#competing.size > 0 };
		const waitedMs = (): number => performance.now() - watched.sentAt;
		const usualMs = this.#usualWaitMs;
		const patience = watched.hadRival
			? setTimeout(() => this.#giveWay(ctx), usualMs * 2 + patienceMs).unref()
			: undefined;
		const unsubscribe = pi.on("message_update", () => {
			watched.stopWaiting?.();
			if (!watched.hadRival) this.#usualWaitMs = Math.min(LONGEST_USUAL_WAIT_MS, Math.max(waitedMs(), usualMs * 0.8));
			else if (waitedMs() > usualMs * 2 + PATIENCE_MS) this.#takeAsSerial(ctx, "slow");
		});
		watched.stopWaiting = () => {
			watched.stopWaiting = undefined;
			clearTimeout(patience);
			unsubscribe();
		};
		return watched;
	}

	#mayBeSerial(model: ExtensionContext["model"]): boolean {
		if (!model || this.#local.serves(model)) return false;
		return hasLocalAddress(model) && !this.#takesSeveral.has(modelName(model));
	}

	#takeAsSerial({ model }: ExtensionContext, sign: keyof typeof SERIAL_REPLIES): void {
		if (!model || this.#isSerial({ model })) return;
		const name = modelName(model);
		const strikes = this.#serial.get(name)?.strikes ?? 0;
		this.#serial.set(name, { repliesLeft: SERIAL_REPLIES[sign] * 4 ** strikes, strikes: strikes + 1 });
		if (sign === "slow") this.#takesSeveral.delete(name);
	}

	#giveWay(ctx: ExtensionContext, sign: keyof typeof SERIAL_REPLIES = "slow"): void {
		if (this.#competing.size === 0 || !isAlive(ctx)) return;
		this.#takeAsSerial(ctx, sign);
		for (const controller of this.#competing) controller.abort();
	}
}
