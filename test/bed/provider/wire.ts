import { hash } from "node:crypto";
import type { Block, Message } from "./types.ts";

export const digest = (text: string): string => hash("sha1", text, "base64url");

export const namedEvent = (data): string => `event: ${data.type}\ndata: ${JSON.stringify(data)}\n\n`;

export function message(role: Message["role"], fields: Partial<Message> = {}): Message {
	return { role, text: "", toolCalls: [], toolResults: [], images: [], thinking: [], ...fields };
}

/** Every dialect takes a string as short for one text part. */
export const partsOf = (content) => (typeof content === "string" ? [{ type: "text", text: content }] : (content ?? []));

export const textOf = (content): string =>
	partsOf(content)
		.flatMap((part) => part.text ?? [])
		.join("\n");

export const imagesOf = (content): string[] =>
	partsOf(content)
		.flatMap((part) => part.source?.data ?? part.image_url?.url ?? part.image_url ?? [])
		.map((data) => data.slice(data.indexOf(",") + 1));

export function flatten(item: Message): string {
	return [
		...item.thinking.map((thought) => thought.text),
		item.text,
		...item.toolCalls.map((call) => `${call.name} ${JSON.stringify(call.args)}`),
		...item.toolResults.map((result) => result.text),
	]
		.filter(Boolean)
		.join("\n");
}

export function blockOf(item: Message): Block {
	return { key: JSON.stringify(item), text: flatten(item), images: item.images.length, ...placeInTurn(item) };
}

export function placeInTurn({ role, thinking, text, toolCalls }: Message): Pick<Block, "isThinking" | "opensTurn"> {
	return { isThinking: thinking.length > 0 && !text && toolCalls.length === 0, opensTurn: role === "user" };
}

export function withoutEarlierThinking(blocks: Block[]): Block[] {
	const turnStart = blocks.findLastIndex(({ opensTurn }) => opensTurn);
	return blocks.filter(({ isThinking }, index) => !isThinking || index > turnStart);
}
