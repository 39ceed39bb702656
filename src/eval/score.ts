/** Reads the model's answers and scores them. No model judges anything. */
import { KINDS, type Kind, type Question } from "./questions.ts";

export type Answer = "yes" | "no" | "unknown" | "unreadable";

export interface Tally {
	readonly right: number;
	readonly wrong: number;
	readonly unknown: number;
	readonly unreadable: number;
	/** From 0 to 1. "Unknown" earns a half, as a guess would on average; an unreadable answer earns nothing. */
	readonly score: number;
}

export type Scores = Readonly<Record<Kind | "all", Tally>>;

/** Allows Markdown and a reason after punctuation, but not "no idea" or "yes/no". */
const ANSWER_LINE = /^\W{0,8}q?(\d{1,3})\W{1,8}(yes|no|unknown)[*_`" \t\r]{0,8}(?:$|[.,;:!(|—–]|- )/i;

/** A question that is left out, or answered in two ways, is unreadable. */
export function readAnswers(reply: string, count: number): Answer[] {
	const given = new Map<number, Answer>();
	for (const line of reply.split("\n")) {
		const [, number, word] = ANSWER_LINE.exec(line) ?? [];
		if (!word) continue;
		const answer = word.toLowerCase() as Answer;
		given.set(Number(number), (given.get(Number(number)) ?? answer) === answer ? answer : "unreadable");
	}
	return Array.from({ length: count }, (_, index) => given.get(index + 1) ?? "unreadable");
}

export function scoreAnswers(questions: readonly Question[], answers: readonly Answer[]): Scores {
	const tally = (kind: Kind | "all"): Tally => {
		const counts = { right: 0, wrong: 0, unknown: 0, unreadable: 0 };
		let asked = 0;
		for (const [index, question] of questions.entries()) {
			if (kind !== "all" && question.kind !== kind) continue;
			const answer = answers[index] ?? "unreadable";
			const isCommitted = answer === "yes" || answer === "no";
			counts[isCommitted ? (answer === question.expected ? "right" : "wrong") : answer]++;
			asked++;
		}
		return { ...counts, score: (counts.right + counts.unknown / 2) / asked };
	};
	return Object.fromEntries((["all", ...KINDS] as const).map((kind) => [kind, tally(kind)])) as Scores;
}
