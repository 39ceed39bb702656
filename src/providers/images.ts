import type { Message, TextContent } from "@earendil-works/pi-ai";
import { convertToLlm } from "@earendil-works/pi-coding-agent";
import type { AgentMessage, SpanMessage } from "../session/messages.ts";
import type { SessionView } from "../session/view.ts";

/** Whether the message holds an image. */
export function hasImage(message: AgentMessage): boolean {
	return "content" in message && Array.isArray(message.content) && message.content.some(({ type }) => type === "image");
}

/** A copy in which `note` stands for each image that `shouldReplace` picks by its size in bytes. */
export function replaceImages<T extends AgentMessage>(
	message: T,
	note: string,
	shouldReplace: (bytes: number) => boolean,
): T {
	if (!("content" in message) || !Array.isArray(message.content) || !hasImage(message)) return message;
	const content = message.content.map((block) =>
		block.type === "image" && shouldReplace(block.data.length) ? { type: "text", text: note } : block,
	);
	return { ...message, content };
}

/** Messages as Pi would send them. Pi's `blockImages` setting is not applied to our calls unless we do it. */
export function forProvider(messages: readonly SpanMessage[], session: SessionView): Message[] {
	const converted = convertToLlm(messages.map(({ message }) => message));
	if (!session.piSettings.images?.blockImages) return converted;
	return converted.map((message) => (hasImage(message) ? withImagesBlocked(message) : message));
}

/** In Pi's words, and one note for a row of images, so that the message equals the one that Pi sends. */
function withImagesBlocked(message: Message): Message {
	const note = "Image reading is disabled.";
	const blocks = replaceImages(message, note, () => true).content as TextContent[];
	const content = blocks.filter(({ text }, index) => text !== note || blocks[index - 1]?.text !== note);
	return { ...message, content };
}
