/** The conversation of a session file, freed of what ties it to its first run. */
import { isAbsolute, relative, resolve } from "node:path";
import type { AssistantMessage } from "@earendil-works/pi-ai";
import type { SessionManager } from "@earendil-works/pi-coding-agent";
import { usageOf } from "../library/dry-run.ts";
import { type Item, itemsOf } from "../session/items.ts";
import { type AgentMessage, historyOf } from "../session/messages.ts";

/** The replay has no project directory, against which plugins would see that two paths name one file. */
function inProject(block: AssistantMessage["content"][number], cwd: string): typeof block {
	const path = block.type === "toolCall" ? block.arguments?.path : undefined;
	if (block.type !== "toolCall" || typeof path !== "string" || /^~|:\/\//.test(path)) return block;
	const absolute = resolve(cwd, path.replace(/^@/, ""));
	const inside = relative(cwd, absolute) || ".";
	const isOutside = inside.startsWith("..") || isAbsolute(inside);
	return { ...block, arguments: { ...block.arguments, path: isOutside ? absolute : inside } };
}

/** The whole current branch. Its checkpoints are left out, and so are its token counts, which were of other contexts. */
export function recordingOf(session: SessionManager): AgentMessage[] {
	const cwd = session.getCwd();
	return historyOf({ branch: session.getBranch() }).map(({ message }) =>
		message.role === "assistant"
			? { ...message, content: message.content.map((block) => inProject(block, cwd)), usage: usageOf(0, 0) }
			: message,
	);
}

export function itemsIn(messages: readonly AgentMessage[]): Item[] {
	return itemsOf(messages.map((message) => ({ entryId: "", message })));
}

/** All that a model could read in the messages, reasoning and tool calls too. */
export function wholeText(messages: readonly AgentMessage[]): string {
	return itemsIn(messages)
		.map(({ text }) => text)
		.join("\n");
}
