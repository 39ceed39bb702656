/** Takes messages apart into the entries of a transcript. */
import type { AssistantMessage, JsonObject, NestedToolCallRecord } from "@earendil-works/pi-ai";
import type { AgentMessage, Item, SpanMessage } from "../pipeline/data.ts";
import { textOf } from "./messages.ts";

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
			if (message.stopReason === "aborted" || message.stopReason === "error") continue;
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

/** Pi records the calls that a tool made itself, with their outcome but not their output. */
function nestedParts({ name, arguments: args = {}, status, error }: NestedToolCallRecord): Part[] {
	const text = error ?? `nested call: ${status}`;
	return [callPart(name, args), { kind: "result", text, tool: { name, arguments: args }, failed: status !== "ok" }];
}

function partsOf(message: AgentMessage, calls: OpenCalls): Part[] {
	switch (message.role) {
		case "user":
			return [{ kind: "user", text: textOf(message) }];
		case "assistant":
			return assistantParts(message, calls);
		case "toolResult": {
			const tool = { name: message.toolName, arguments: calls.get(message.toolCallId) ?? {} };
			const nested = message.nestedCalls?.calls.flatMap(nestedParts) ?? [];
			return [...nested, { kind: "result", text: textOf(message), tool, failed: message.isError }];
		}
		case "bashExecution": {
			const ending = message.cancelled ? "(cancelled)" : message.exitCode ? `(exit code ${message.exitCode})` : "";
			const text = `$ ${message.command}\n${message.output}\n${ending}`.trimEnd();
			return [
				{ kind: "shell", text, tool: { name: "bash", arguments: { command: message.command } }, failed: !!ending },
			];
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
