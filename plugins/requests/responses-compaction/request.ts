/** Asks the session's own endpoint for an artifact. Pi's client does the authentication and the transport. */
import type { Api, Message, Model, ProviderHeaders } from "@earendil-works/pi-ai";
import type { AgentMessage, ModelRequest, Reply, Run, SessionView } from "../../../src/index.ts";
import { forProvider, rulesFor, unsentBody, warmRequest } from "../../../src/kit/index.ts";
import type { Attached } from "./artifacts.ts";
import { replay } from "./replay.ts";
import {
	type Fingerprint,
	fingerprint,
	holdsText,
	type InputItem,
	isConversation,
	isPayload,
	type Payload,
} from "./wire.ts";

const ARTIFACT_TYPES: ReadonlySet<string | undefined> = new Set(["compaction", "compaction_summary"]);
const FEATURES_HEADER = "x-codex-beta-features";
const NAME = "responses-compaction";
/** A warm request ends with an instruction. This one is taken out again before the request is sent. */
const PLACEHOLDER = "pi-compaction-pipeline: the place of the compaction trigger";

export interface Answered {
	/** The provider's `compaction` item. */
	readonly item: InputItem;
	/** What it was made from. */
	readonly input: readonly InputItem[];
}

export function isEligible(model: Model<Api> | undefined, run: Run): model is Model<Api> {
	return !!model && !!rulesFor(model, run).serverCompaction;
}

function asSent(messages: readonly AgentMessage[], session: SessionView): Message[] {
	const withoutIds = messages.map((message) => ({ entryId: "", message }));
	return forProvider(withoutIds, session);
}

function withFeature(headers: ProviderHeaders): ProviderHeaders {
	const name = Object.keys(headers).find((key) => key.toLowerCase() === FEATURES_HEADER) ?? FEATURES_HEADER;
	const features = new Set([...(headers[name]?.split(",") ?? []).map((value) => value.trim()), "remote_compaction_v2"]);
	return { ...headers, [name]: [...features].filter(Boolean).join(",") };
}

function withTrigger(payload: Payload, previous: Attached | undefined): Payload {
	const body = (previous && replay(payload, previous)) ?? payload;
	const input = [...body.input, { type: "compaction_trigger" }];
	const include = ["reasoning.encrypted_content"];
	// In a full window, Pi's output limit would leave the artifact no room.
	return { tool_choice: "auto", ...body, input, include, max_output_tokens: undefined };
}

/** The session's last request and what came after it, so the cache is read and other extensions' changes are kept. */
function cachedRequest(run: Run): ModelRequest | undefined {
	const request = warmRequest(run, { name: NAME, instruction: () => PLACEHOLDER, minAnswerTokens: -Infinity });
	if (typeof request === "string") return undefined;
	const onPayload = async (payload: unknown, model: Model<Api>): Promise<Payload> => {
		const body = (await request.options?.onPayload?.(payload, model)) as Payload;
		const placeholder = body.input.findLastIndex((item) => holdsText(item, PLACEHOLDER));
		return { ...body, input: body.input.toSpliced(placeholder, 1) };
	};
	return { ...request, options: { ...request.options, onPayload } };
}

function rebuiltRequest({ session }: Run, model: Model<Api>): ModelRequest {
	const messages = session.context.flatMap((entry) => entry.messages);
	const context = { messages: asSent(messages, session) };
	// The request repeats the session's prefix, so it goes to the session's cache.
	const options = { sessionId: session.id, cacheRetention: undefined };
	return { name: NAME, model, thinkingLevel: session.thinkingLevel, context, options };
}

/** Sends the whole context of `run.session`. Throws with the cause unless exactly one item comes back. */
export async function requestArtifact(run: Run, model: Model<Api>, previous: Attached | undefined): Promise<Answered> {
	const items: InputItem[] = [];
	let input: readonly InputItem[] = [];
	const send = (request: ModelRequest): Promise<Reply> => {
		const options = {
			...request.options,
			headers: { session_id: run.session.id, "x-codex-window-id": `${run.session.id}:0` },
			transformHeaders: withFeature,
			onPayload: async (payload: unknown) => {
				const ordinary = (await request.options?.onPayload?.(payload, model)) ?? payload;
				const body = withTrigger(ordinary as Payload, previous);
				input = body.input;
				return body;
			},
			onProviderStreamEvent: (data: unknown) => {
				const { type, item } = data as { type?: string; item?: InputItem };
				if (type === "response.output_item.done" && item && ARTIFACT_TYPES.has(item.type)) items.push(item);
			},
		};
		return run.complete({ ...request, options });
	};
	const preferred = cachedRequest(run);
	let reply = preferred && (await send(preferred));
	if (!reply || reply.failure?.kind === "skipped") reply = await send(rebuiltRequest(run, model));
	if (reply.failure) throw new Error(reply.failure.message);
	if (reply.response?.stopReason === "length") throw new Error("the response was incomplete");
	const [item] = items;
	if (!item || items.length > 1) throw new Error(`the response held ${items.length} compaction items instead of one`);
	if (!item.encrypted_content) throw new Error("the compaction item was empty");
	return { item, input };
}

/** How `kept` will look in later requests. */
export async function fingerprintOf(
	kept: readonly AgentMessage[],
	session: SessionView,
	model: Model<Api>,
	signal: AbortSignal,
): Promise<Fingerprint> {
	// The form of a tool call depends on how the tool was declared.
	const system = session.context.flatMap(({ messages }) => messages.filter(({ role }) => role === "system"));
	const body = await unsentBody(session, model, asSent([...system, ...kept], session), { signal });
	if (!isPayload(body)) throw new Error("the request has no list of input items");
	return fingerprint(body.input.filter(isConversation));
}
