/** What fills a context, as `inspect` and `/smart-compaction context` show it. */
import type { ProjectedSessionEntry } from "@earendil-works/pi-coding-agent";
import { formatCount } from "../text/format.ts";
import { head } from "../text/plain-text.ts";
import { table } from "../text/table.ts";
import { messagesOf } from "./cut.ts";
import { type AgentMessage, isSent } from "./messages.ts";
import type { Sizes } from "./meter.ts";
import { sum } from "./size.ts";

/** One kind of content in the context, such as `thinking` or `results: bash`. */
export interface ContextPart {
	readonly name: string;
	readonly count: number;
	/** In the provider's tokens, as the session's counts show them. */
	readonly tokens: number;
}

interface Chart {
	readonly parts: readonly ContextPart[];
	readonly contextTokens: number;
	readonly contextWindow?: number;
}

const NAMES: Readonly<Record<string, string>> = {
	system: "system prompt",
	compactionSummary: "checkpoint",
	branchSummary: "branch summaries",
	user: "user messages",
	bashExecution: "! commands",
	custom: "extension messages",
	text: "assistant text",
	toolCall: "tool calls",
};

function piecesOf(message: AgentMessage): [name: string, piece: AgentMessage][] {
	if (message.role === "toolResult") return [[`results: ${message.toolName}`, message]];
	if (message.role !== "assistant") return [[NAMES[message.role] ?? message.role, message]];
	return message.content.map((block) => [NAMES[block.type] ?? block.type, { ...message, content: [block] }]);
}

export function partsOf(context: readonly ProjectedSessionEntry[], { tokensOf }: Sizes): ContextPart[] {
	const parts = new Map<string, ContextPart>();
	for (const whole of messagesOf(context).filter(({ message }) => isSent(message))) {
		const pieces = piecesOf(whole.message).map(([name, message]) => ({
			name,
			size: tokensOf({ entryId: "", message }),
		}));
		// What the text of a reply does not account for is its thinking, if the provider keeps that.
		const thought = pieces.find(({ name }) => name === "thinking");
		if (thought) thought.size = Math.max(0, tokensOf(whole) - sum(pieces, ({ size }) => size));
		const factor = tokensOf(whole) / (sum(pieces, ({ size }) => size) || 1);
		for (const { name, size } of pieces) {
			const { count = 0, tokens = 0 } = parts.get(name) ?? {};
			parts.set(name, { name, count: count + 1, tokens: tokens + Math.round(size * factor) });
		}
	}
	return [...parts.values()].filter(({ tokens }) => tokens > 0).sort((a, b) => b.tokens - a.tokens);
}

const BAR_WIDTH = 32;
const NAME_WIDTH = 28;

function bar(share: number): string {
	const eighths = Math.max(1, Math.round(share * BAR_WIDTH * 8));
	return "█".repeat(eighths >> 3) + " ▏▎▍▌▋▊▉".charAt(eighths & 7).trim();
}

function percent(part: number, whole: number): string {
	return `${Math.round((100 * part) / whole)}%`;
}

export function renderContext({ parts, contextTokens, contextWindow }: Chart): string {
	const unseen = contextTokens - parts.reduce((sum, { tokens }) => sum + tokens, 0);
	const largest = Math.max(parts[0]?.tokens ?? 0, unseen);
	const row = (name: string, count: string, tokens: number): string[] => [
		head(name, NAME_WIDTH),
		count,
		formatCount(tokens),
		percent(tokens, contextTokens),
		bar(tokens / largest),
	];
	const rows = parts.map(({ name, count, tokens }) => row(name, `${count}×`, tokens));
	const hasUnseen = unseen >= contextTokens / 100 && unseen > 0;
	if (hasUnseen) rows.push(row("unaccounted for *", "", unseen));
	const window = contextWindow ? `, ${percent(contextTokens, contextWindow)} of ${formatCount(contextWindow)}` : "";
	return [
		`Context: ${formatCount(contextTokens)} tokens${window}`,
		table(rows, [1, 2, 3]),
		hasUnseen && "  * In the provider's count, but not in the session: prompts that others add.",
	]
		.filter(Boolean)
		.join("\n");
}
