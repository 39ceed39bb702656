/** The state as text, for the checkpoint and for the model that edits it. */

import { escapeTags, oneLine, type Run, type Section } from "../../../src/index.ts";
import { citedMessages, LEDGER_LEGEND, ledgerOf, passagesFor, stamped, wordsBudget } from "../../../src/kit/index.ts";
import { ruleQuote } from "./rule-quote.ts";
import { isNote, liveItems, NOTE_KINDS, type Note, type Pointer, type State } from "./state.ts";

const TITLES: Readonly<Record<Note["kind"], string>> = { work: "Open work", decision: "Decisions", fact: "Facts" };
/** The titles, and the line that counts what was left out. */
const FRAME_CHARS = 100;
const POINTER_SECTIONS = [
	["rule", "rules", "The user's rules, verbatim", " Where two rules conflict, the later one holds."],
	["carried", "carried-messages", "Earlier messages of the user that may still apply, verbatim", ""],
] as const;

export function notesBudget(run: Run): number {
	return run.room(0.1, 40_000);
}

/** Within `budget` characters. Room goes to each kind in turn, most recently changed first. */
export function renderNotes(state: State, budget: number, withIds = false): string {
	const lineOf = ({ id, text }: Note): string => `- ${withIds ? `[${id}] ` : ""}${escapeTags(oneLine(text))}`;
	const notes = liveItems(state).filter(isNote);
	const groups = NOTE_KINDS.map((kind) => ({ kind, all: notes.filter((note) => note.kind === kind) }));
	const ranked = groups.flatMap(({ all }) => all.toReversed().map((note, rank) => ({ note, rank })));
	// Open work gets three turns for each of the others'.
	const turnOf = ({ note, rank }: (typeof ranked)[number]): number => (note.kind === "work" ? rank / 3 : rank);
	const shown = new Set<Note>();
	let room = budget - FRAME_CHARS;
	for (const { note } of ranked.sort((a, b) => turnOf(a) - turnOf(b))) {
		const size = lineOf(note).length + 1;
		if (size > room) continue;
		room -= size;
		shown.add(note);
	}
	const parts = groups.flatMap(({ kind, all }) => {
		const lines = all.filter((note) => shown.has(note)).map(lineOf);
		return lines.length > 0 ? [`## ${TITLES[kind]}\n${lines.join("\n")}`] : [];
	});
	const leftOut = notes.length - shown.size;
	return [...parts, ...(leftOut > 0 ? [`(${leftOut} more items left out for lack of room)`] : [])].join("\n\n");
}

function pointedAt(state: State, kind: Pointer["kind"], run: Run): Pick<ReturnType<typeof ledgerOf>, "body" | "kept"> {
	const ids = new Set(liveItems(state).flatMap((item) => (item.kind === kind ? item.id : [])));
	if (ids.size === 0) return { body: "", kept: [] };
	return ledgerOf(citedMessages(run, ids), { budget: wordsBudget(run), shorten: ruleQuote });
}

/** The messages that the open items of one kind point at, copied from the branch. */
export function renderPointers(state: State, kind: Pointer["kind"], run: Run): string {
	return pointedAt(state, kind, run).body;
}

/** A section of the checkpoint for each kind that the state has any of. */
export function pointerSections(state: State, run: Run): Section[] {
	return POINTER_SECTIONS.flatMap(([kind, id, title, advice]) => {
		const { body: quotes, kept } = pointedAt(state, kind, run);
		const body = `${LEDGER_LEGEND}${advice}\n${quotes}`;
		return quotes ? { id, title, body, budget: body.length, passages: passagesFor(kept, stamped) } : [];
	});
}
