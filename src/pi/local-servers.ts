/** Tells a server that runs the model on the user's own hardware from a hosted provider, or a gateway to one. */
import { setTimeout as sleep } from "node:timers/promises";
import type { Api, Model } from "@earendil-works/pi-ai";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";

const LOCAL_HOST =
	/^https?:\/\/(?:localhost|127\.|10\.|192\.168\.|172\.(?:1[6-9]|2\d|3[01])\.|\[|[^/.:]+[:/]|[^/]+\.(?:local|lan|internal)[:/])/i;
/** The id of Pi's own provider, and the server's `server` header. */
const LLAMA_CPP = "llama.cpp";
/** llama.cpp looks for a closed connection once a second, and so does the router in front of it. */
const ABORT_NOTICED_MS = 2500;
/** A request holds no slot while it is still being tokenized. */
const SLOT_TAKEN_MS = 500;
const SLOTS_POLL_MS = 50;
const LONGEST_WAIT_MS = 60_000;

export function hasLocalAddress({ baseUrl }: Model<Api>): boolean {
	return LOCAL_HOST.test(`${baseUrl}/`);
}

export class LocalServers {
	readonly #llamaUrls = new Set<string>();

	constructor(pi: ExtensionAPI) {
		pi.on("after_provider_response", ({ headers }, { model }) => {
			if (model && headers.server === LLAMA_CPP) this.#llamaUrls.add(model.baseUrl);
		});
	}

	isLlamaCpp(model: Model<Api>): boolean {
		return model.provider === LLAMA_CPP || this.#llamaUrls.has(model.baseUrl);
	}

	/** Ollama and LM Studio do not name themselves in a response, but nobody gives their models a price. */
	serves(model: Model<Api>): boolean {
		return this.isLlamaCpp(model) || (hasLocalAddress(model) && model.cost.input === 0);
	}
}

/** For `host.shared`. */
export function localServers(pi: ExtensionAPI): LocalServers {
	return new LocalServers(pi);
}

interface Slot {
	readonly id: number;
	readonly is_processing?: boolean;
	readonly next_token?: unknown;
}

async function pollSlots(ctx: ExtensionContext, model: Model<Api>, signal: AbortSignal): Promise<void> {
	const auth = await ctx.modelRegistry.getApiKeyAndHeaders(model);
	if (!auth.ok) throw new Error(auth.error);
	const root = (auth.baseUrl ?? model.baseUrl).replace(/(?:\/v1)?\/?$/, "");
	const url = `${root}/slots?model=${encodeURIComponent(model.id)}`;
	const headers = auth.apiKey ? { authorization: `Bearer ${auth.apiKey}` } : undefined;
	let before: string[] = [];
	let deadline = 0;
	for (;;) {
		const slots = (await (await fetch(url, { headers, signal })).json()) as Slot[];
		const busy = slots.filter((slot) => slot.is_processing).map((slot) => JSON.stringify([slot.id, slot.next_token]));
		// The router passes an abort on only once the prompt is read. A slot that writes on and on is another client's.
		const mayBeReading = deadline === 0 || busy.some((state) => before.includes(state));
		if (mayBeReading) deadline = performance.now() + ABORT_NOTICED_MS;
		if (busy.length === 0 || performance.now() > deadline) return;
		before = busy;
		await sleep(SLOTS_POLL_MS, undefined, { signal });
	}
}

/**
 * Waits until llama.cpp has let go of a request that was aborted. One sent sooner gets a cold slot, and fails where
 * the two overflow the memory that the slots share. The times are those of `performance.now()`.
 */
export async function untilSlotIsFree(
	ctx: ExtensionContext,
	model: Model<Api>,
	{ sentAt, abortedAt }: { readonly sentAt: number; readonly abortedAt: number },
): Promise<void> {
	const signal = AbortSignal.any([AbortSignal.timeout(LONGEST_WAIT_MS), ...(ctx.signal ? [ctx.signal] : [])]);
	const until = (time: number): Promise<void> =>
		sleep(Math.max(0, time - performance.now()), undefined, { signal }).catch(() => {});
	await until(sentAt + SLOT_TAKEN_MS);
	// A server may keep its slots to itself; then only time tells.
	await pollSlots(ctx, model, signal).catch(() => until(abortedAt + ABORT_NOTICED_MS));
}
