/** A snapshot of a Pi session. Pi's own context object throws once its session has ended; this one stays readable. */
import type { Api, Model, ModelThinkingLevel } from "@earendil-works/pi-ai";
import {
	buildSessionProjection,
	type ExtensionAPI,
	type ExtensionContext,
	type ModelRegistry,
	type ProjectedSessionEntry,
	type SessionEntry,
} from "@earendil-works/pi-coding-agent";

/** Pi's `settings.json`, without defaults. */
export type PiSettings = ReturnType<ExtensionAPI["getSettings"]>;

/** A point in a session's history: the id of what was then its last entry. */
export type SessionMark = string | null;

/** The session as a compaction sees it. */
export interface SessionView {
	readonly id: string;
	readonly cwd: string;
	readonly mark: SessionMark;
	/** Every entry from the root to the current leaf, compacted ones too, before context edits. */
	readonly branch: readonly SessionEntry[];
	/** What the model sees now: the latest checkpoint and what follows its cut, after context edits. */
	readonly context: readonly ProjectedSessionEntry[];
	/** For a virtual model, the physical one that answered last. */
	readonly model: Model<Api> | undefined;
	readonly thinkingLevel: ModelThinkingLevel;
	readonly models: Pick<ModelRegistry, "find" | "streamSimple">;
	readonly piSettings: PiSettings;
}

/** A virtual model is a router. Its provider says nothing of where a request goes. */
export function isVirtual(model: Model<Api> | undefined): boolean {
	return model?.api === "pi-virtual";
}

/** The model that serves the session, and its thinking level. A virtual model would be routed afresh for our calls. */
export function sessionTarget(pi: ExtensionAPI, ctx: ExtensionContext): Pick<SessionView, "model" | "thinkingLevel"> {
	const selected = { model: ctx.model, thinkingLevel: pi.getThinkingLevel() };
	if (!isVirtual(ctx.model)) return selected;
	let entry = ctx.sessionManager.getLeafEntry();
	for (; entry; entry = entry.parentId ? ctx.sessionManager.getEntry(entry.parentId) : undefined) {
		if (entry.type !== "message" || entry.message.role !== "assistant") continue;
		const model = ctx.modelRegistry.find(entry.message.provider, entry.message.model);
		if (model && !isVirtual(model)) {
			return { model, thinkingLevel: entry.message.thinkingLevel ?? selected.thinkingLevel };
		}
	}
	return selected;
}

/** Pi's projection, which would otherwise walk the compacted history three more times. */
function contextOf(branch: readonly SessionEntry[]): ProjectedSessionEntry[] {
	const cut = branch.findLast((entry) => entry.type === "compaction")?.firstKeptEntryId;
	const start = cut ? branch.findLastIndex(({ id }) => id === cut) : 0;
	return buildSessionProjection(branch.slice(Math.max(0, start))).entries;
}

/** Takes the snapshot. It walks the whole branch, so it does not belong in an ordinary turn. */
export function viewSession(pi: ExtensionAPI, ctx: ExtensionContext): SessionView {
	const { sessionManager } = ctx;
	const branch = sessionManager.getBranch();
	return {
		id: sessionManager.getSessionId(),
		cwd: ctx.cwd,
		mark: sessionManager.getLeafId(),
		branch,
		context: contextOf(branch),
		...sessionTarget(pi, ctx),
		models: ctx.modelRegistry,
		piSettings: pi.getSettings(),
	};
}

/** Nothing if the conversation has only grown since `mark`; otherwise what happened to it. */
export function changeSince(mark: SessionMark, { branch }: Pick<SessionView, "branch">): string | undefined {
	const index = branch.findLastIndex((entry) => entry.id === mark);
	if (index < 0 && mark !== null) return "the session moved to another branch";
	const newer = branch.slice(index + 1);
	if (newer.some((entry) => entry.type === "compaction")) return "the conversation was compacted";
	const newerIds = new Set(newer.map((entry) => entry.id));
	const edited = newer.some((entry) => entry.type === "context_edit" && !newerIds.has(entry.targetId));
	return edited ? "earlier messages were edited" : undefined;
}
