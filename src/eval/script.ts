/** Turns a session into what a replay says: prompts, the agent's turns and the tools' results. */
import type { AssistantMessage, ImageContent, JsonObject, TextContent, ToolCall } from "@earendil-works/pi-ai";
import { type AgentSession, convertToLlm, type SessionEntry } from "@earendil-works/pi-coding-agent";
import { type AgentMessage, brokeOff, historyOf, textOf } from "../session/messages.ts";

export type Content = (TextContent | ImageContent)[];

export interface Call {
	readonly name: string;
	readonly args: JsonObject;
	readonly result: Content;
	readonly details?: unknown;
	readonly isError: boolean;
}

export interface Turn {
	readonly text: string;
	readonly thinking?: string;
	readonly calls: Call[];
}

/** A message and the turns that answer it. Only the last turn calls no tool. */
export interface Exchange {
	readonly from: "user" | "extension";
	readonly content: Content;
	/** For a `!` command or an extension's message, which plugins tell apart. */
	readonly original?: AgentMessage;
	readonly turns: Turn[];
}

const IMAGE_CHARS = 4800;
/** Ends a run that the user interrupted or steered, or that failed. */
const CLOSING_TURN: Turn = { text: "Stopping here.", calls: [] };

function blocksOf(content: string | Content | undefined): Content {
	return typeof content === "string" ? [{ type: "text", text: content }] : (content ?? []);
}

function isOver({ turns }: Exchange): boolean {
	return turns.at(-1)?.calls.length === 0;
}

function turnOf(message: AssistantMessage): Turn {
	const thoughts = message.content.flatMap((block) =>
		block.type === "thinking" && !block.redacted ? block.thinking : [],
	);
	return { text: textOf(message), thinking: thoughts.join("\n") || undefined, calls: [] };
}

/** Checkpoints, failed replies and calls that got no result are left out. */
export function scriptOf(branch: readonly SessionEntry[]): Exchange[] {
	const script: Exchange[] = [];
	let open: { turn: Turn; calls: ToolCall[] } | undefined;
	for (const { message } of historyOf({ branch })) {
		if (message.role === "user") {
			script.push({ from: "user", content: blocksOf(message.content), turns: [] });
		} else if (message.role === "toolResult") {
			const call = open?.calls.find(({ id }) => id === message.toolCallId);
			const outcome = { result: blocksOf(message.content), details: message.details, isError: !!message.isError };
			if (call) open?.turn.calls.push({ name: call.name, args: call.arguments ?? {}, ...outcome });
		} else if (message.role !== "assistant") {
			const content = blocksOf(convertToLlm([message]).find((sent) => sent.role === "user")?.content);
			script.push({ from: "extension", content, original: message, turns: [] });
		} else if (!brokeOff(message)) {
			const last = script.at(-1);
			if (!last || isOver(last)) script.push({ from: "extension", content: blocksOf("Go on."), turns: [] });
			open = { turn: turnOf(message), calls: message.content.filter((block) => block.type === "toolCall") };
			script.at(-1)?.turns.push(open.turn);
		}
	}
	for (const exchange of script) {
		if (!isOver(exchange) && (exchange.from === "user" || exchange.turns[0])) exchange.turns.push(CLOSING_TURN);
	}
	return script;
}

/** At four characters a token. */
export function tokensOf({ content, turns }: Exchange): number {
	const blocks = [...content, ...turns.flatMap(({ calls }) => calls.flatMap(({ result }) => result))];
	const lengths = [
		...blocks.map((block) => (block.type === "text" ? block.text.length : IMAGE_CHARS)),
		...turns.map(({ text, thinking = "" }) => text.length + thinking.length),
		...turns.flatMap(({ calls }) => calls.map(({ args }) => JSON.stringify(args).length)),
	];
	return lengths.reduce((sum, length) => sum + length, 0) / 4;
}

/** Gives Pi the exchange's message, and waits for the run that answers it. */
export async function say({ from, content, original, turns }: Exchange, session: AgentSession): Promise<void> {
	if (from === "user") {
		const images = content.filter((block) => block.type === "image");
		const text = content.flatMap((block) => (block.type === "text" ? block.text : [])).join("\n");
		// Unexpanded, a prompt that starts with a slash is plain text and runs no command.
		await session.prompt(text, { images, expandPromptTemplates: false });
	} else if (original?.role === "bashExecution" && turns.length === 0) {
		session.recordBashResult(original.command, original);
	} else {
		const { customType = "recorded", details } = original?.role === "custom" ? original : {};
		await session.sendCustomMessage({ customType, content, details, display: true }, { triggerTurn: !!turns[0] });
	}
	await session.waitForIdle();
}
