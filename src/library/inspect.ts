/** What fills a session's context, and what its compactions did. It loads no plugin and no config. */
import { type CompactionEntry, estimateTokens, getAgentDir } from "@earendil-works/pi-coding-agent";
import { type PipelineRecord, storedDetails } from "../pipeline/record.ts";
import type { AgentMessage } from "../session/messages.ts";
import { modelName } from "../session/models.ts";
import { contextTokens } from "../session/size.ts";
import type { Damage } from "./damage.ts";
import type { SetupOptions } from "./headless-pi.ts";
import { type OpenOptions, openSession } from "./open-session.ts";
import { loadModels, sessionModel } from "./pi-setup.ts";

/** The options of {@link inspectSession}. */
export type InspectOptions = Omit<OpenOptions, "cwd"> & Pick<SetupOptions, "agentDir">;

/** One kind of content in the context, such as `thinking` or `results: bash`. */
export interface ContextPart {
	readonly name: string;
	readonly count: number;
	/** Estimated as Pi does, at four characters a token. */
	readonly tokens: number;
}

/** A compaction on the current branch. Only this package records sizes after, times and a trace. */
export interface PastCompaction
	extends Partial<Pick<PipelineRecord, "reason" | "source" | "tokensAfter" | "durationMs" | "stages" | "trace">> {
	readonly entryId: string;
	readonly timestamp: string;
	/** The preset, `pi` or `another extension`. */
	readonly writtenBy: string;
	readonly tokensBefore: number;
	readonly summaryChars: number;
	/** In dollars. */
	readonly cost?: number;
}

/** What {@link inspectSession} found. */
export interface SessionReport {
	/** The version of this object's format. */
	readonly v: 1;
	readonly formatVersion: number;
	readonly entries: number;
	/** The model last used, as `provider/id`, and its window if Pi knows it. */
	readonly model: string;
	readonly contextWindow?: number;
	/** The provider's last count, where that is above the sum of `parts`. */
	readonly contextTokens: number;
	/** Largest first. */
	readonly parts: readonly ContextPart[];
	readonly compactions: readonly PastCompaction[];
	readonly damage: readonly Damage[];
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

function partsOf(messages: readonly AgentMessage[]): ContextPart[] {
	const parts = new Map<string, ContextPart>();
	for (const [name, piece] of messages.flatMap(piecesOf)) {
		const { count = 0, tokens = 0 } = parts.get(name) ?? {};
		parts.set(name, { name, count: count + 1, tokens: tokens + estimateTokens(piece) });
	}
	return [...parts.values()].filter(({ tokens }) => tokens > 0).sort((a, b) => b.tokens - a.tokens);
}

function pastCompaction(entry: CompactionEntry): PastCompaction {
	const { preset, reason, source, tokensBefore, tokensAfter, durationMs, stages, trace, usage } =
		storedDetails(entry)?.pipeline ?? {};
	return {
		entryId: entry.id,
		timestamp: entry.timestamp,
		writtenBy: preset ?? (entry.fromHook ? "another extension" : "pi"),
		tokensBefore: tokensBefore ?? entry.tokensBefore,
		summaryChars: entry.summary.length,
		cost: (usage ?? entry.usage)?.cost?.total,
		...{ reason, source, tokensAfter, durationMs, stages, trace },
	};
}

/** Reads a session file and reports on its current branch. The file is never changed. */
export async function inspectSession(path: string, options: InspectOptions = {}): Promise<SessionReport> {
	const { manager, version, entries, damage } = await openSession(path, options);
	const model = sessionModel(manager, await loadModels(options.agentDir ?? getAgentDir()));
	const context = manager.buildSessionProjection();
	return {
		v: 1,
		formatVersion: version,
		entries: entries.length,
		model: modelName(model),
		contextWindow: model.contextWindow || undefined,
		contextTokens: contextTokens(context.entries),
		parts: partsOf(context.messages),
		compactions: manager.getBranch().flatMap((entry) => (entry.type === "compaction" ? pastCompaction(entry) : [])),
		damage,
	};
}
