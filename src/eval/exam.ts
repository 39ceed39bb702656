/** From the rows' replays to their scores. */
import { messageOf } from "../text/format.ts";
import { type Answer, answerQuestions } from "./answers.ts";
import type { Ask } from "./backend.ts";
import { type Grade, gradeAnswers } from "./grades.ts";
import type { Question } from "./questions.ts";
import type { Played } from "./replay.ts";

export interface Tally {
	readonly right: number;
	readonly asked: number;
	/** From 0 to 1. */
	readonly score: number;
}

export interface Outcome extends Pick<Played, "name" | "checkpoints" | "problem" | "warnings"> {
	readonly kind: Played["kind"] | "recall";
	readonly status: "scored" | "compaction-failed" | "not-compacted" | "questions-failed" | "grading-failed";
	/** In the order of the questions. */
	readonly answers?: readonly (Answer & { readonly grade?: Grade })[];
	/** Under `all`, and by kind of question. */
	readonly scores?: Readonly<Record<string, Tally>>;
	/** For the questions that have an age. */
	readonly scoresByAge?: Readonly<Record<string, Tally>>;
	readonly recall?: { readonly callsPerQuestion: number; readonly tokensPerLookup: number };
}

function recallFigures(answers: readonly Answer[]): Outcome["recall"] {
	const lookups = answers.flatMap((answer) => answer.lookups);
	const characters = lookups.reduce((sum, { result }) => sum + result.length, 0);
	const tokensPerLookup = Math.round(characters / 4 / Math.max(1, lookups.length));
	return { callsPerQuestion: lookups.length / answers.length, tokensPerLookup };
}

/** A row's answers, not yet graded. `withRecall` makes it the row that may look things up. */
export async function sit(
	played: Played,
	questions: Promise<readonly Question[]>,
	ask: Ask,
	withRecall: boolean,
): Promise<Outcome> {
	const { checkpoints, problem } = played;
	const row: Omit<Outcome, "status"> = withRecall
		? { name: `${played.name} + recall`, kind: "recall", checkpoints, warnings: [] }
		: { name: played.name, kind: played.kind, checkpoints, warnings: played.warnings };
	const checkpoint = checkpoints.at(-1)?.text;
	if (problem)
		return { ...row, status: "compaction-failed", problem: `Compaction ${checkpoints.length + 1}: ${problem}` };
	if (!checkpoint) return { ...row, status: "not-compacted", problem: "It never compacted; try a smaller window." };
	try {
		const recall = withRecall ? played.recall : undefined;
		const answers = await answerQuestions(await questions, { name: row.name, checkpoint, recall }, ask);
		return { ...row, status: "scored", answers, recall: recall && recallFigures(answers) };
	} catch (error) {
		return { ...row, status: "questions-failed", problem: messageOf(error) };
	}
}

function scoresOf(questions: readonly Question[], grades: readonly Grade[]): Pick<Outcome, "scores" | "scoresByAge"> {
	const tally = (own: readonly Grade[]): Tally => {
		const right = own.filter((grade) => grade === "right").length;
		return { right, asked: own.length, score: right / own.length };
	};
	const by = (field: "kind" | "age"): Record<string, Tally> => {
		const groups = Map.groupBy(grades, (_, index) => questions[index]?.[field]);
		return Object.fromEntries([...groups].flatMap(([name, own]) => (name ? [[name, tally(own)]] : [])));
	};
	return { scores: { ...by("kind"), all: tally(grades) }, scoresByAge: by("age") };
}

export async function graded(
	rows: readonly Outcome[],
	questions: readonly Question[],
	seed: number,
	ask: Ask,
): Promise<Outcome[]> {
	try {
		const sheets = rows.map(({ answers = [] }) => answers);
		const grade = await gradeAnswers(questions, sheets, seed, ask);
		return rows.map((row) => {
			const answers = row.answers?.map((answer, index) => ({ ...answer, grade: grade(index, answer.text) }));
			const grades = answers?.map((answer) => answer.grade);
			return { ...row, answers, ...(grades && scoresOf(questions, grades)) };
		});
	} catch (error) {
		return rows.map((row) => (row.answers ? { ...row, status: "grading-failed", problem: messageOf(error) } : row));
	}
}
