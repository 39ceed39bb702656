/** Turns a model's answer into changed items: all of its edits, or an error and none. */
import { type Static, Type } from "typebox";
import { oneLine, schemaProblems } from "../../../src/index.ts";
import { isNote, NOTE_KINDS, type Note, type State, type StateItem } from "./state.ts";

/** Far above what the prompt asks for, so that a wordy item does not cost the whole update. */
const MAX_TEXT_CHARS = 2000;

const answerSchema = Type.Object({
	edits: Type.Array(
		Type.Object({
			op: Type.Enum(["add", "update", "resolve"]),
			kind: Type.Optional(Type.Enum(["rule", ...NOTE_KINDS])),
			id: Type.Optional(Type.String({ maxLength: 100 })),
			message: Type.Optional(Type.String()),
			text: Type.Optional(Type.String({ maxLength: MAX_TEXT_CHARS })),
		}),
		{ maxItems: 500 },
	),
});

export type Edit = Static<typeof answerSchema>["edits"][number];

/** The ids of the user's messages that an edit may cite. A review has none. */
export interface Citable {
	/** Oldest first. */
	readonly all: readonly string[];
	/** Those that the state does not account for yet. Only these can replace a rule. */
	readonly fresh: ReadonlySet<string>;
}

/** Reads the JSON object in an answer, with or without a fence or a sentence around it. */
export async function parseEdits(answer: string): Promise<Edit[]> {
	let value: unknown;
	try {
		value = JSON.parse(answer.slice(answer.search(/\{\s*"/), answer.lastIndexOf("}") + 1));
	} catch {
		throw new Error("the answer holds no readable JSON object");
	}
	const [problem] = await schemaProblems(answerSchema, value);
	if (problem) throw new Error(`the edits are malformed: ${problem}`);
	return (value as { edits: Edit[] }).edits;
}

class Editor {
	readonly changed = new Map<string, StateItem>();
	readonly #state: State;
	readonly #citable: Citable | undefined;
	#notes: number;

	constructor(state: State, citable: Citable | undefined) {
		this.#state = state;
		this.#citable = citable;
		this.#notes = [...state.items.values()].filter(isNote).length;
	}

	apply(edit: Edit): void {
		const { op, kind, id = "", message } = edit;
		if (op === "add") {
			if (!kind) throw new Error("it names no kind");
			if (kind === "rule") this.#addRule(message);
			else this.#put({ id: this.#newId(kind), kind, text: textOf(edit) });
			return;
		}
		// The model cannot know the id of an item that the same answer adds, so a match would be an accident.
		const item = this.#state.items.get(id);
		if (!item || item.resolved) throw new Error(`there is no open item ${JSON.stringify(id)}`);
		const latest = this.changed.get(id) ?? item;
		if (isNote(latest)) this.#put(op === "update" ? { ...latest, text: textOf(edit) } : { ...latest, resolved: true });
		else if (!this.#citable) throw new Error("a review may not touch the user's words");
		else if (op === "update") throw new Error("the user's words cannot be rewritten");
		else if (item.kind === "rule") this.#replaceRule(id, message, this.#citable);
		else if (latest.kind === "carried") this.#put({ ...latest, resolved: true });
	}

	#newId(kind: Note["kind"]): string {
		let id: string;
		// An entry that could not be read leaves a gap in the count.
		do id = `${kind[0]}${++this.#notes}`;
		while (this.#state.items.has(id));
		return id;
	}

	#addRule(message = ""): void {
		if (!this.#citable) throw new Error("a review may not touch the user's words");
		if (!this.#citable.all.includes(message)) throw new Error("a rule must cite a message of the user");
		// A rule that the user has replaced stays replaced.
		const known = this.changed.get(message) ?? this.#state.items.get(message);
		if (known?.kind !== "rule") this.#put({ id: message, kind: "rule" });
	}

	/** The replacing message becomes a rule in turn, so that what the user said last is never lost. */
	#replaceRule(id: string, message = "", { all, fresh }: Citable): void {
		if (!fresh.has(message) || all.indexOf(message) <= all.indexOf(id)) {
			throw new Error("only a new message of the user can replace a rule");
		}
		this.#put({ id, kind: "rule", resolved: true, replacedBy: message });
		this.#addRule(message);
	}

	#put(item: StateItem): void {
		this.changed.set(item.id, item);
	}
}

function textOf(edit: Edit): string {
	const text = oneLine(edit.text ?? "");
	if (!text) throw new Error("it has no text");
	return text;
}

/** The items that `edits` add or change. `state` itself is not touched, so an error leaves nothing half done. */
export function applyEdits(state: State, edits: readonly Edit[], citable: Citable | undefined): StateItem[] {
	const editor = new Editor(state, citable);
	for (const [index, edit] of edits.entries()) {
		try {
			editor.apply(edit);
		} catch (cause) {
			throw new Error(`edit ${index + 1} cannot be applied: ${(cause as Error).message}`);
		}
	}
	return [...editor.changed.values()];
}
