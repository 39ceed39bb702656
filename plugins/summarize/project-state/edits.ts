/** Turns a model's answer into changed items: all of its edits, or an error and none. */
import { type Static, Type } from "typebox";
import { messageOf, oneLine, schemaProblems } from "../../../src/index.ts";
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

function textOf(edit: Edit): string {
	const text = oneLine(edit.text ?? "");
	if (!text) throw new Error("it has no text");
	return text;
}

/** The items that `edits` add or change. `state` itself is not touched, so an error leaves nothing half done. */
export function applyEdits(state: State, edits: readonly Edit[], citable: Citable | undefined): StateItem[] {
	const changed = new Map<string, StateItem>();
	const put = (item: StateItem): void => void changed.set(item.id, item);
	let notes = [...state.items.values()].filter(isNote).length;
	const addNote = (kind: Note["kind"], text: string): void => {
		// An entry that could not be read leaves a gap in the count.
		do notes++;
		while (state.items.has(`${kind[0]}${notes}`));
		put({ id: `${kind[0]}${notes}`, kind, text });
	};
	const addRule = (message: string): void => {
		if (!citable) throw new Error("a review may not touch the user's words");
		if (!citable.all.includes(message)) throw new Error("a rule must cite a message of the user");
		// A rule that the user has replaced stays replaced.
		if ((changed.get(message) ?? state.items.get(message))?.kind !== "rule") put({ id: message, kind: "rule" });
	};
	/** The replacing message becomes a rule in turn, so that what the user said last is never lost. */
	const replaceRule = (id: string, message: string, { all, fresh }: Citable): void => {
		if (!fresh.has(message) || all.indexOf(message) <= all.indexOf(id)) {
			throw new Error("only a new message of the user can replace a rule");
		}
		put({ id, kind: "rule", resolved: true, replacedBy: message });
		addRule(message);
	};
	const apply = (edit: Edit): void => {
		const { op, kind, id = "", message = "" } = edit;
		if (op === "add") {
			if (!kind) throw new Error("it names no kind");
			if (kind === "rule") addRule(message);
			else addNote(kind, textOf(edit));
			return;
		}
		// The model cannot know the id of an item that the same answer adds, so a match would be an accident.
		const item = state.items.get(id);
		if (!item || item.resolved) throw new Error(`there is no open item ${JSON.stringify(id)}`);
		const latest = changed.get(id) ?? item;
		if (isNote(latest)) put(op === "update" ? { ...latest, text: textOf(edit) } : { ...latest, resolved: true });
		else if (!citable) throw new Error("a review may not touch the user's words");
		else if (op === "update") throw new Error("the user's words cannot be rewritten");
		else if (item.kind === "rule") replaceRule(id, message, citable);
		else if (latest.kind === "carried") put({ ...latest, resolved: true });
	};

	for (const [index, edit] of edits.entries()) {
		try {
			apply(edit);
		} catch (cause) {
			throw new Error(`edit ${index + 1} cannot be applied: ${messageOf(cause)}`);
		}
	}
	return [...changed.values()];
}
