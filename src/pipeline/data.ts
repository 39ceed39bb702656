/** The values that the stages hand on, in the order in which they appear. All are read-only. */
import type { AssistantMessage, JsonObject } from "@earendil-works/pi-ai";
import type { CompactionResult, ProjectedSessionEntry } from "@earendil-works/pi-coding-agent";

/** Any message that Pi keeps in a session. */
export type AgentMessage = ProjectedSessionEntry["messages"][number];

/** A message with the id of the session entry that holds it. */
export interface SpanMessage {
	readonly entryId: string;
	readonly message: AgentMessage;
}

/** What `collect` hands on: the part of the conversation that the checkpoint replaces. */
export interface Span {
	readonly messages: readonly SpanMessage[];
	/** The cut: this entry and all later ones stay in the context as they are. */
	readonly firstKeptEntryId: string;
	/** The written part of the previous checkpoint, without its computed sections. */
	readonly previous?: string;
}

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

/** What `chunk` hands on: the items of whole messages that fit one summarizer request. */
export interface Stretch {
	readonly items: readonly Item[];
}

/** A computed part of the checkpoint. `annotate` hands on a list of them. */
export interface Section {
	readonly id: string;
	readonly title: string;
	/** Markdown. Put text that came from users, tools or files through `fence` or `oneLine`. */
	readonly body: string;
	/** The most characters that the body may take; see {@link Run.room}. */
	readonly budget?: number;
}

/** What `summarize` hands on: the written part of the checkpoint. */
export interface Draft {
	readonly text: string;
	/** The strategy or ladder rung that wrote it. */
	readonly source: string;
	/** Names the text's form if the pipeline's prompt did not ask for it. Validators of another form let it pass. */
	readonly format?: string;
	/** Replaces the opening note, which otherwise says that a model wrote the text. */
	readonly note?: string;
	/** Sections that belong to this text, such as repairs. They precede those of `annotate`. */
	readonly sections?: readonly Section[];
}

/** What `validate` hands on. A tap rejects the draft by adding a problem, or repairs it by replacing it. */
export interface Verdict {
	readonly draft: Draft;
	readonly problems: readonly string[];
	/** The model's whole answer, when a model wrote the draft. */
	readonly response?: AssistantMessage;
	/** Set when the draft covers only one stretch that is not the last. */
	readonly partial?: Stretch;
}

/** What `commit` hands on: Pi's compaction result. */
export interface Checkpoint extends CompactionResult<Readonly<Record<string, unknown>>> {
	details: Readonly<Record<string, unknown>>;
}
