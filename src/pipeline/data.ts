/** The values that the stages hand on, in the order in which they appear. All are read-only. */
import type { AssistantMessage } from "@earendil-works/pi-ai";
import type { CompactionResult } from "@earendil-works/pi-coding-agent";
import type { Item } from "../session/items.ts";
import type { SpanMessage } from "../session/messages.ts";

/** What `collect` hands on: the part of the conversation that the checkpoint replaces. */
export interface Span {
	readonly messages: readonly SpanMessage[];
	/** The cut: this entry and all later ones stay in the context as they are. */
	readonly firstKeptEntryId: string;
	/** The written part of the previous checkpoint, without its computed sections. */
	readonly previous?: string;
}

/** What `chunk` hands on: the items of whole messages that fit one summarizer request. */
export interface Stretch {
	readonly items: readonly Item[];
	/** On the first: the previous checkpoint was too large to go with a request, and is among the items instead. */
	readonly holdsPrevious?: boolean;
}

/** Text in a section that later checkpoints carry too, and that the user can correct with `edit`. */
export interface Passage {
	/** Names it in `correctionsOf`, and is the same in every checkpoint. */
	readonly key: string;
	/** Frames it in the editor. Letters, digits and dashes. */
	readonly tag: string;
	readonly text: string;
	/** The lines of the body that hold the text, with their label and fence. They go if the user deletes it. */
	readonly quote: string;
}

/** A computed part of the checkpoint. `annotate` hands on a list of them. */
export interface Section {
	readonly id: string;
	readonly title: string;
	/** Markdown. Put text that came from users, tools or files through `fence` or `oneLine`. */
	readonly body: string;
	/** The most characters that the body may take; see {@link Run.room}. */
	readonly budget?: number;
	/** In the order of the body. An empty list offers the whole section to `edit`, and none leaves it out. */
	readonly passages?: readonly Passage[];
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
	/** It was not written from the items, so no `dedupe`, `excerpt` or `chunk` step had an effect on it. */
	readonly raw?: boolean;
	/** What validators took out of the text for later steps, each under a key of its own. */
	readonly data?: Readonly<Record<string, unknown>>;
	/** The keys of `data` that hold more of the model's text. Steps see each at the end of `text`, between such tags. */
	readonly blocks?: readonly string[];
	/** The id of a section whose content stands in the text instead. */
	readonly holds?: string;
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
