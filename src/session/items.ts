/** Takes messages apart into the entries of a transcript. */
import type { AssistantMessage, JsonObject, NestedToolCallRecord } from "@earendil-works/pi-ai";
import { stringsIn } from "../text/fields.ts";
import { type AgentMessage, brokeOff, type SpanMessage, textOf } from "./message.ts";

/** Who or what produced an {@link Item}. */
export type ItemKind = "user" | "assistant" | "thinking" | "call" | "result" | "shell" | "notice" | "branch-summary";

/** What `dedupe` and `excerpt` hand on: one entry of the transcript. A message has one or more. */
export interface Item {
	readonly entryId: string;
	readonly kind: ItemKind;
	/** The whole text until `excerpt` shortens it. */
	readonly text: string;
	readonly timestamp: number;
	/** For a call, its result or a shell command: the tool and its arguments. */
	readonly tool?: { readonly name: string; readonly arguments: JsonObject };
	/** For a notice: the type that its extension gave it. */
	readonly customType?: string;
	readonly failed?: boolean;
	/** Of the shell, for a command that Pi ran to its end. After a pipe or a `;` it is that of the last part only. */
	readonly exitCode?: number;
	/** For a result: what its tool stored beside it. No model has seen this. */
	readonly details?: unknown;
	/** Set by `dedupe` on an item that occurred more than once. */
	readonly repeats?: { readonly copies: number; readonly lastTimestamp: number };
}

export const SHELL_TOOLS: readonly unknown[] = ["bash", "powershell"];
/** Starts the text of a nested call's result, whose output Pi does not keep. */
export const NESTED_CALL = "nested call: ";
const SHELL_ARGUMENTS = ["command", "timeout"];
const EXIT_LINE = /^Command exited with code (\d+)\s*$(?![\s\S])/m;

type Part = Omit<Item, "entryId" | "timestamp">;
type OpenCalls = Map<string, JsonObject>;

function callPart(name: string, args: JsonObject = {}): Part {
	return { kind: "call", text: JSON.stringify(args), tool: { name, arguments: args ?? {} } };
}

function assistantParts(message: AssistantMessage, calls: OpenCalls): Part[] {
	const parts: Part[] = [];
	for (const block of message.content) {
		if (block.type === "toolCall") {
			// Pi never runs the calls of a reply that broke off, and listing them would pass them off as work done.
			if (brokeOff(message)) continue;
			calls.set(block.id, block.arguments);
			parts.push(callPart(block.name, block.arguments));
		} else if (block.type === "text" && block.text.trim()) {
			parts.push({ kind: "assistant", text: block.text });
		} else if (block.type === "thinking" && !block.redacted && block.thinking.trim()) {
			parts.push({ kind: "thinking", text: block.thinking });
		}
	}
	return parts;
}

/**
 * Pi records the calls that a tool made itself. No model saw their arguments or errors, so only a path is passed on,
 * and a command that the calling script spells out.
 */
function nestedParts(
	{ name, arguments: given = {}, status, error = "" }: NestedToolCallRecord,
	script: JsonObject,
): Part[] {
	const { path, command } = given;
	const spellings = typeof command === "string" ? [command, JSON.stringify(command)] : [];
	const isWritten = spellings.some((spelling) => stringsIn(script).some(([, code]) => code.includes(spelling)));
	const args: JsonObject = { ...(typeof path === "string" && { path }), ...(isWritten && { command }) };
	const failed = status !== "ok";
	const exitCode = isWritten ? exitCodeOf(name, given, failed, error) : undefined;
	return [
		callPart(name, args),
		{ kind: "result", text: NESTED_CALL + status, tool: { name, arguments: args }, failed, exitCode },
	];
}

/** Another tool, or Pi's with arguments that it does not have, may only have started the command. */
function exitCodeOf(name: string, args: JsonObject, isError: boolean, text: string): number | undefined {
	const isPisShell = SHELL_TOOLS.includes(name) && Object.keys(args).every((key) => SHELL_ARGUMENTS.includes(key));
	if (!isPisShell) return undefined;
	const stated = EXIT_LINE.exec(text.slice(-60))?.[1];
	if (isError) return stated ? Number(stated) : undefined;
	return stated ? undefined : 0;
}

function partsOf(message: AgentMessage, calls: OpenCalls): Part[] {
	switch (message.role) {
		case "user":
			return [{ kind: "user", text: textOf(message) }];
		case "assistant":
			return assistantParts(message, calls);
		case "toolResult": {
			const tool = { name: message.toolName, arguments: calls.get(message.toolCallId) ?? {} };
			const nested = message.nestedCalls?.calls.flatMap((call) => nestedParts(call, tool.arguments)) ?? [];
			const text = textOf(message);
			const exitCode = exitCodeOf(tool.name, tool.arguments, message.isError, text);
			return [...nested, { kind: "result", text, tool, failed: message.isError, exitCode, details: message.details }];
		}
		case "bashExecution": {
			const ending = message.cancelled ? "(cancelled)" : message.exitCode ? `(exit code ${message.exitCode})` : "";
			const text = `$ ${message.command}\n${message.output}\n${ending}`.trimEnd();
			const tool = { name: "bash", arguments: { command: message.command } };
			const exitCode = message.cancelled ? undefined : (message.exitCode ?? undefined);
			return [{ kind: "shell", text, tool, failed: !!ending, exitCode }];
		}
		case "custom":
			return [{ kind: "notice", text: textOf(message), customType: message.customType }];
		case "branchSummary":
			return [{ kind: "branch-summary", text: message.summary }];
		default:
			return [];
	}
}

/** Every item of the messages, in order and in full. A result knows the arguments of its call. */
export function itemsOf(messages: readonly SpanMessage[]): Item[] {
	const calls: OpenCalls = new Map();
	const items: Item[] = [];
	for (const { entryId, message } of messages) {
		for (const part of partsOf(message, calls)) items.push({ entryId, timestamp: message.timestamp, ...part });
	}
	return items;
}
