/** Asks the session's own endpoint for an artifact. Pi's client does the authentication and the transport. */
import type { Api, Message, Model, ProviderHeaders } from "@earendil-works/pi-ai";
import { convertToLlm } from "@earendil-works/pi-coding-agent";
import { type AgentMessage, clip, historyOf, type Run, type SessionView, textOf } from "../../../src/index.ts";
import type { Attached } from "./artifacts.ts";
import { replay } from "./replay.ts";
import { type Fingerprint, fingerprint, type InputItem, isConversation, isPayload, type Payload } from "./wire.ts";

const PAIRINGS: ReadonlySet<string> = new Set(["openai openai-responses", "openai-codex openai-codex-responses"]);
const ARTIFACT_TYPES: ReadonlySet<string | undefined> = new Set(["compaction", "compaction_summary"]);
const FEATURES_HEADER = "x-codex-beta-features";
/** Pi's words for an image under `images.blockImages`. */
const BLOCKED_IMAGE = { type: "text", text: "Image reading is disabled." } as const;
const SHORTEST_CLIP = 200;

export function isEligible(model: Model<Api> | undefined): model is Model<Api> {
	return !!model && PAIRINGS.has(`${model.provider} ${model.api}`);
}

function withoutImages(message: Message): Message {
	if ((message.role !== "user" && message.role !== "toolResult") || typeof message.content === "string") return message;
	const content = message.content
		.map((block) => (block.type === "image" ? BLOCKED_IMAGE : block))
		.filter((block, index, all) => block !== BLOCKED_IMAGE || all[index - 1] !== BLOCKED_IMAGE);
	return { ...message, content };
}

function asSent(messages: AgentMessage[], { piSettings }: SessionView): Message[] {
	return piSettings.images?.blockImages ? convertToLlm(messages).map(withoutImages) : convertToLlm(messages);
}

function withFeature(headers: ProviderHeaders): ProviderHeaders {
	const name = Object.keys(headers).find((key) => key.toLowerCase() === FEATURES_HEADER) ?? FEATURES_HEADER;
	const features = new Set([...(headers[name]?.split(",") ?? []).map((value) => value.trim()), "remote_compaction_v2"]);
	return { ...headers, [name]: [...features].filter(Boolean).join(",") };
}

function withTrigger(payload: Payload, previous: Attached | undefined): Payload {
	const body = (previous && replay(payload, previous)) ?? payload;
	const input = [...body.input, { type: "compaction_trigger" }];
	// In a full window, Pi's output limit would leave the artifact no room.
	return {
		tool_choice: "auto",
		...body,
		input,
		include: ["reasoning.encrypted_content"],
		max_output_tokens: undefined,
	};
}

/** Sends the whole context of `session`. Returns the provider's item, or throws with the cause. */
export async function requestArtifact(
	complete: Run["complete"],
	session: SessionView,
	model: Model<Api>,
	previous: Attached | undefined,
): Promise<InputItem> {
	const items: InputItem[] = [];
	const options = {
		sessionId: session.id,
		// The request repeats the session's prefix, so it goes to the session's cache.
		cacheRetention: undefined,
		headers: { session_id: session.id, "x-codex-window-id": `${session.id}:0` },
		transformHeaders: withFeature,
		onPayload: (payload: unknown) => withTrigger(payload as Payload, previous),
		onProviderStreamEvent: (data: unknown) => {
			const { type, item } = data as { type?: string; item?: InputItem };
			if (type === "response.output_item.done" && item && ARTIFACT_TYPES.has(item.type)) items.push(item);
		},
	};
	const messages = asSent(
		session.context.flatMap((entry) => entry.messages),
		session,
	);
	const { thinkingLevel } = session;
	const reply = await complete({ name: "responses-compaction", model, thinkingLevel, context: { messages }, options });
	if (reply.failure) throw new Error(reply.failure.message);
	if (reply.response?.stopReason === "length") throw new Error("the response was incomplete");
	const [item] = items;
	if (!item || items.length > 1) throw new Error(`the response held ${items.length} compaction items instead of one`);
	if (!item.encrypted_content) throw new Error("the compaction item was empty");
	return item;
}

/** How `kept` will look in later requests. Pi exports no converter, so its client builds a body that is never sent. */
export async function fingerprintOf(
	kept: readonly AgentMessage[],
	session: SessionView,
	model: Model<Api>,
	signal: AbortSignal,
): Promise<Fingerprint> {
	// The form of a tool call depends on how the tool was declared.
	const system = session.context.flatMap(({ messages }) => messages.filter(({ role }) => role === "system"));
	let body: unknown;
	const onPayload = (payload: unknown): never => {
		body = payload;
		throw new Error("Not to be sent");
	};
	const context = { messages: asSent([...system, ...kept], session) };
	const { errorMessage } = await session.models.streamSimple(model, context, { signal, onPayload }).result();
	if (!isPayload(body)) throw new Error(errorMessage);
	return fingerprint(body.input.filter(isConversation));
}

/** The text of the user's newest messages, up to `maxChars`, in order. The oldest of them may lose its middle. */
export function retainedMessages(session: SessionView, maxChars: number): string[] {
	const retained: string[] = [];
	let room = maxChars;
	for (const { message } of historyOf(session).reverse()) {
		const text = message.role === "user" ? textOf(message) : "";
		if (text.length > room) {
			if (room >= SHORTEST_CLIP) retained.push(clip(text, room / 2, room / 2));
			break;
		}
		if (text) retained.push(text);
		room -= text.length;
	}
	return retained.reverse();
}
