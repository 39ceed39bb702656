/** The parts of a Responses request body that replay reads and writes. */
import { createHash } from "node:crypto";

export interface InputItem {
	readonly type?: string;
	readonly role?: string;
	readonly [field: string]: unknown;
}

export interface Payload {
	readonly model?: string;
	readonly input: readonly InputItem[];
	readonly [field: string]: unknown;
}

/** Identifies a run of conversation items without storing them. */
export interface Fingerprint {
	readonly items: number;
	readonly sha256: string;
}

const EFFORT_UPDATE = "configuration_update";
const SETUP_TYPES: ReadonlySet<string | undefined> = new Set([EFFORT_UPDATE, "tool_search_call", "tool_search_output"]);

export function isPayload(body: unknown): body is Payload {
	return Array.isArray((body as Payload | undefined)?.input);
}

/** False for the system prompt, tool declarations and changes of effort, which no artifact replaces. */
export function isConversation({ role, type }: InputItem): boolean {
	return role !== "system" && role !== "developer" && !SETUP_TYPES.has(type);
}

/** OpenAI refuses two changes of effort in a row, which is what is left when the replies between them are taken out. */
export function withoutIdleUpdates(input: readonly InputItem[]): InputItem[] {
	return input.filter(({ type }, at) => type !== EFFORT_UPDATE || input[at + 1]?.type !== EFFORT_UPDATE);
}

export function userItem(text: string): InputItem {
	return { role: "user", content: [{ type: "input_text", text: text.toWellFormed() }] };
}

/** The text parts of a user item; none for any other. */
export function textsOf({ role, content }: InputItem): string[] {
	return role === "user" && Array.isArray(content) ? content.flatMap((part) => part.text ?? []) : [];
}

export function holdsText(item: InputItem, text: string): boolean {
	return textsOf(item).some((part) => part.includes(text));
}

/** Leaves out ids: Pi makes some up from a message's position, which a compaction changes. */
export function fingerprint(items: readonly InputItem[]): Fingerprint {
	const hash = createHash("sha256");
	for (const item of items) hash.update(JSON.stringify({ ...item, id: undefined }));
	return { items: items.length, sha256: hash.digest("hex") };
}
