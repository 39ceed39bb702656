/** The fields of an entry that Pi reads without checking. Unknown entry types, roles and blocks pass, as in Pi. */
import { type Fields, isRecord } from "../text/fields.ts";

function hasText(fields: Fields, ...keys: readonly string[]): boolean {
	return keys.every((key) => typeof fields[key] === "string");
}

function isBlock(block: unknown): boolean {
	if (!isRecord(block)) return false;
	if (block.type === "text" || block.type === "thinking") return hasText(block, block.type);
	return block.type !== "toolCall" || (hasText(block, "name") && block.arguments !== undefined);
}

function isContent(content: unknown): boolean {
	return content == null || typeof content === "string" || (Array.isArray(content) && content.every(isBlock));
}

function isMessage(message: unknown): boolean {
	if (!isRecord(message) || !hasText(message, "role")) return false;
	if (message.role === "bashExecution") return hasText(message, "command", "output");
	if (message.role === "assistant" && typeof message.content === "string") return false;
	return isContent(message.content);
}

function isComplete(entry: Fields): boolean {
	switch (entry.type) {
		case "message":
			return isMessage(entry.message);
		case "custom_message":
			return isContent(entry.content);
		case "compaction":
			return hasText(entry, "summary");
		case "context_edit":
			return entry.replacement === null || (isRecord(entry.replacement) && isContent(entry.replacement.content));
		default:
			return true;
	}
}

/** Why a parsed line cannot be used; `undefined` stands for one that did not parse. */
export function entryProblem(value: unknown, version: number): string | undefined {
	if (value === undefined) return "it is not valid JSON";
	if (!isRecord(value) || !hasText(value, "type")) return "it is not a session entry";
	if (version > 1 && !hasText(value, "id")) return "it has no id";
	return isComplete(value) ? undefined : `it is a malformed ${value.type} entry`;
}
