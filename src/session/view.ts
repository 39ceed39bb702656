/** A snapshot of a Pi session. Pi's own context object throws once its session has ended; this one stays readable. */
import type { Api, Model, ModelThinkingLevel } from "@earendil-works/pi-ai";
import type { ExtensionAPI, ModelRegistry, ProjectedSessionEntry, SessionEntry } from "@earendil-works/pi-coding-agent";
import { conversationOf, projectionOf } from "./messages.ts";
import type { Sizes } from "./meter.ts";
import { sum } from "./size.ts";

/** Pi's `settings.json`, without defaults. */
export type PiSettings = ReturnType<ExtensionAPI["getSettings"]>;

/** A point in a session's history: the id of what was then its last entry. */
export type SessionMark = string | null;

/** Servers that cut a long prompt without an error. @internal */
export interface CuttingServers {
	/** The real window, if the model's server is one of them. */
	windowOf(model: Model<Api>): number | undefined;
	/** Stores a window that counts have shown, and tells the user if it is news. */
	report(model: Model<Api>, window: number): void;
}

/** The session as a compaction sees it. */
export interface SessionView extends Sizes {
	readonly id: string;
	readonly cwd: string;
	readonly mark: SessionMark;
	/** Every entry from the root to the current leaf, compacted ones too, before context edits. */
	readonly branch: readonly SessionEntry[];
	/** What the model sees now: the latest checkpoint and what follows its cut, after context edits. */
	readonly context: readonly ProjectedSessionEntry[];
	/** The session itself, with the entries of all branches. `redo` and a branch summary show something else above. */
	readonly actual?: Pick<SessionView, "branch" | "context"> & { readonly entries: readonly SessionEntry[] };
	/** For a virtual model, the physical one that answered last. */
	readonly model: Model<Api> | undefined;
	readonly thinkingLevel: ModelThinkingLevel;
	readonly models: Pick<ModelRegistry, "find" | "streamSimple">;
	readonly piSettings: PiSettings;
	/** @internal */
	readonly cutting?: CuttingServers;
}

/** A virtual model is a router. Its provider says nothing of where a request goes. */
export function isVirtual(model: Model<Api> | undefined): boolean {
	return model?.api === "pi-virtual";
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

/** The entries as a conversation of their own, all of which lies before the cut. */
export function viewOfEntries(
	session: SessionView,
	entries: readonly SessionEntry[],
): [view: SessionView, cut: string] {
	const end = { type: "custom", customType: "cut", id: "cut", parentId: null, timestamp: "" } as const;
	// A compaction among them covers more than these entries.
	const branch = [...entries.filter(({ type }) => type !== "compaction"), end];
	const context = projectionOf(branch);
	const tokens = sum(conversationOf(context), session.tokensOf);
	return [{ ...session, branch, context, mark: end.id, tokens: Math.round(tokens) }, end.id];
}
