/** The state as text, for the checkpoint and for the model that edits it. */
import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import { escapeTags, oneLine, type Run, type Section } from "../../../src/index.ts";
import { ruleLikeness } from "../../shared/user-words/message-offer.ts";
import { fitLedger, LEDGER_LEGEND, userMessages } from "../../shared/user-words/user-ledger.ts";
import { ruleQuote } from "./rule-quote.ts";
import { isNote, liveItems, NOTE_KINDS, type Note, type Pointer, type State } from "./state.ts";

type Room = Pick<Run, "room">;

const TITLES: Readonly<Record<Note["kind"], string>> = { work: "Open work", decision: "Decisions", fact: "Facts" };
/** The titles, and the line that counts what was left out. */
const FRAME_CHARS = 100;
/** Every message is cut to the next of these lengths before any is left out. */
const QUOTE_CHARS = [8000, 2000, 800, 400];
const POINTER_SECTIONS = {
	rule: {
		id: "rules",
		title: "The user's rules, verbatim",
		legend: `${LEDGER_LEGEND} Where two rules conflict, the later one holds.`,
		share: 0.06,
	},
	carried: {
		id: "carried-messages",
		title: "Earlier messages of the user that may still apply, verbatim",
		legend: LEDGER_LEGEND,
		share: 0.06,
	},
} as const;

export function notesBudget(run: Room): number {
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

/** The messages that the open items of one kind point at, copied from the branch. */
export function renderPointers(
	state: State,
	kind: Pointer["kind"],
	branch: readonly SessionEntry[],
	run: Room,
): string {
	const ids = new Set(liveItems(state).flatMap((item) => (item.kind === kind ? item.id : [])));
	if (ids.size === 0) return "";
	const open = new Set(userMessages({ branch }).flatMap(({ entryId, current }) => (current ? entryId : [])));
	// Not picked from the whole list, which has only the last copy of a message that was sent twice.
	const entries = branch.filter(({ id, type }) => ids.has(id) || type === "context_edit");
	const messages = userMessages({ branch: entries }).map((message) => ({
		...message,
		current: open.has(message.entryId),
	}));
	const budget = run.room(POINTER_SECTIONS[kind].share, 48_000);
	let body = "";
	for (const size of QUOTE_CHARS) {
		const quotes = messages.map((message) => ruleQuote(message, size));
		const ledger = fitLedger(quotes, budget, ruleLikeness);
		body = ledger.body;
		if (ledger.leftOut === 0) break;
	}
	return body;
}

/** The section of a checkpoint for one kind, if the state has any of it. */
export function pointerSection(state: State, kind: Pointer["kind"], run: Pick<Run, "room" | "session">): Section[] {
	const { id, title, legend } = POINTER_SECTIONS[kind];
	const quotes = renderPointers(state, kind, run.session.branch, run);
	const body = `${legend}\n${quotes}`;
	return quotes ? [{ id, title, body, budget: body.length }] : [];
}
