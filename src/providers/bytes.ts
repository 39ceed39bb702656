/** The size of messages in a request body, where an image weighs its bytes and not its 1,200 tokens. */
import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import { type AgentMessage, textOf } from "../session/messages.ts";
import type { SessionView } from "../session/view.ts";
import type { Settings } from "../settings/schema.ts";

/** The custom entry that remembers a limit learned from a 413. */
export const LEARNED_LIMIT_ENTRY = "pi-compaction-byte-limit";
/** A message's role, ids and punctuation. */
const ENVELOPE_BYTES = 60;

export interface LearnedLimit {
	readonly v: 1;
	readonly provider: string;
	readonly bytes: number;
}

/** The size of a value in a JSON request body. */
export function jsonBytes(value: unknown): number {
	return Buffer.byteLength(JSON.stringify(value));
}

/** Without `details` and usage, which no provider is sent. */
export function messageBytes(message: AgentMessage): number {
	if (message.role === "system") return jsonBytes(message);
	if (!("content" in message) || typeof message.content === "string")
		return jsonBytes(textOf(message)) + ENVELOPE_BYTES;
	let bytes = ENVELOPE_BYTES;
	for (const block of message.content)
		bytes += block.type === "image" ? block.data.length + ENVELOPE_BYTES : jsonBytes(block);
	return bytes;
}

export function messagesBytes(messages: readonly AgentMessage[]): number {
	return messages.reduce((sum, message) => sum + messageBytes(message), 0);
}

/** The latest limit learned for each provider. */
export function learnedLimits(branch: readonly SessionEntry[]): Map<string | undefined, number> {
	const limits = new Map<string | undefined, number>();
	for (const entry of branch) {
		const data = entry.type === "custom" && entry.customType === LEARNED_LIMIT_ENTRY && (entry.data as LearnedLimit);
		if (data && data.v === 1) limits.set(data.provider, data.bytes);
	}
	return limits;
}

/** `maxRequestBytes`, or else what a 413 taught this session. */
export function byteLimitOf({ settings, session }: { settings: Settings; session: SessionView }): number | undefined {
	return settings.maxRequestBytes ?? learnedLimits(session.branch).get(session.model?.provider);
}
