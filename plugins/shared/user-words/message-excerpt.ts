/** Shortens a user's message to the sentences that matter most, word for word. */
import { head } from "../../../src/index.ts";
import { ruleCue } from "./rule-cues.ts";
import { passagesOf } from "./typed-text.ts";
import type { Quote, UserMessage } from "./user-ledger.ts";

/** What a piece of a message is worth. A cue in what looks pasted may be the user's, or a line of a log. */
export const WORTH = { pasted: 0, typed: 1, pastedRule: 2, binding: 3, standing: 4, request: 5 } as const;
const SENTENCE_END = /(?<=[.!?؟।] |[。！？\n])(?![\n ])/;
const LONGEST_PIECE = 400;
const GAP = " […] ";
/** A command or a name in a code fence is part of what was typed. */
const SHORT_PASTE = 300;
const ENCLOSED = /^(?:```|~~~|<(?:skill|file) name=")/;

export interface Piece {
	readonly text: string;
	worth: number;
}

/** Reorders a list as first, last, second, second to last…: people set rules at the start and revise them last. */
export function fromBothEnds<T>(list: readonly T[]): T[] {
	return list.map((_, index) => list[index % 2 === 0 ? index / 2 : list.length - (index + 1) / 2] as T);
}

/** Cuts text without full stops into pieces, such that the words around a cue stay together. */
function shortPieces(sentence: string): string[] {
	const pieces: string[] = [];
	let rest = sentence;
	while (rest.length > LONGEST_PIECE) {
		const cue = ruleCue(rest.slice(0, LONGEST_PIECE + 40))?.index ?? 0;
		const limit = cue > LONGEST_PIECE / 2 ? cue - LONGEST_PIECE / 4 : LONGEST_PIECE;
		const space = rest.slice(0, limit).lastIndexOf(" ") + 1;
		const piece = head(rest, space > limit / 2 ? space : limit) || rest.slice(0, limit);
		pieces.push(piece);
		rest = rest.slice(piece.length);
	}
	return [...pieces, rest];
}

function sentencesOf(text: string): string[] {
	return text.split(SENTENCE_END).flatMap(shortPieces);
}

function typedPiece(text: string): Piece {
	const cue = ruleCue(text);
	return { text, worth: cue ? (cue.standing ? WORTH.standing : WORTH.binding) : WORTH.typed };
}

/** Lines that differ only in their numbers are a log. A rule is never lifted out of a fence or an attached file. */
function pastedPieces(passage: string): Piece[] {
	const sentences = sentencesOf(passage).map((text) => ({ text, shape: text.replace(/\S{0,40}\d\S*|\s/g, "") }));
	const copies = new Map<string, number>();
	for (const { shape } of sentences) copies.set(shape, (copies.get(shape) ?? 0) + 1);
	let isEnclosed = false;
	return sentences.map(({ text, shape }) => {
		const opens = ENCLOSED.test(text);
		if (opens || /^<\/(?:skill|file)>/.test(text)) isEnclosed = opens && !isEnclosed;
		const isRule = !isEnclosed && (copies.get(shape) ?? 0) <= 2 && ruleCue(text);
		return { text, worth: isRule ? WORTH.pastedRule : WORTH.pasted };
	});
}

/** The pieces of a message, which join up to exactly the message again. */
export function piecesOf(message: string): Piece[] {
	return passagesOf(message).flatMap(({ text, pasted }) => {
		if (!pasted) return sentencesOf(text).map(typedPiece);
		return text.length > SHORT_PASTE ? pastedPieces(text) : [{ text, worth: WORTH.typed }];
	});
}

/** The best pieces that are worth at least `least`, in about `size` characters, with a mark for each gap. */
export function excerptOf(message: UserMessage, pieces: readonly Piece[], least: number, size: number): Quote {
	const ranked = fromBothEnds([...pieces.entries()].filter(([, { worth }]) => worth >= least));
	ranked.sort(([, a], [, b]) => b.worth - a.worth);
	const chosen = new Set<number>();
	let room = size - GAP.length;
	for (const [index, { text }] of ranked) {
		const neighbours = Number(chosen.has(index - 1)) + Number(chosen.has(index + 1));
		const cost = text.length + GAP.length * (1 - neighbours);
		if (cost > room) continue;
		room -= cost;
		chosen.add(index);
	}
	const parts = pieces.map(({ text }, index) => {
		if (chosen.has(index)) return chosen.has(index + 1) ? text : text.trimEnd();
		return index === 0 || chosen.has(index - 1) ? GAP : "";
	});
	return { message, text: chosen.size > 0 ? parts.join("").trim() : "" };
}
