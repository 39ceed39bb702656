import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { answerQuestions, labelledLines } from "../../src/eval/answers.ts";
import { gradeAnswers } from "../../src/eval/grades.ts";
import { writeQuestions } from "../../src/eval/questions.ts";
import { withClock } from "../../src/eval/repeatable.ts";
import { examiner, question } from "./models.ts";

const sheet = (...texts: string[]) => texts.map((text) => ({ text, lookups: [] }));

test("answers are read through Markdown and chatter", () => {
	const reply = "Here they are:\n**1:** one\n- 2. two\nQ3) `a: b`\n`4b`: right\n1: again\n5:";
	expect(Object.fromEntries(labelledLines(reply))).toEqual({ 1: "one", 2: "two", 3: "`a: b`", "4b": "right" });
});

test("a model that only ever looks things up gets two calls a question, in three requests", async () => {
	const requests: string[] = [];
	const ask = async (_label, _system, text: string) => {
		requests.push(text);
		return '1: recall {"query": "x"}\n2: recall {broken\n3: 7003';
	};
	const recall = { description: "", run: async () => "No hits." };
	const answers = await answerQuestions(
		[1, 2, 3, 4].map((gate) => question(gate)),
		{ name: "", checkpoint: "", recall },
		ask,
	);
	expect(answers.map(({ text, lookups }) => [text, lookups.length])).toEqual([
		["unknown", 2],
		["unknown", 2],
		["7003", 0],
		["", 0],
	]);
	expect(requests).toHaveLength(3);
	expect(requests[2]).toMatch(/No hits.*The call failed.*cannot look/s);
	expect(requests[2]).not.toContain("gate-3");
});

test("the grader cannot tell the rows apart, and what it leaves out earns nothing", async () => {
	const questions = [1, 2, 3].map((gate) => question(gate));
	const rows = [sheet("7001", "Unknown.", "7003"), sheet("7000", "", "7003")];
	const requests: string[] = [];
	const ask = async (_label, _system, text: string) => {
		requests.push(text);
		return examiner({ text }).replace(/^3a.*/m, "");
	};
	const grade = await gradeAnswers(questions, rows, 1, ask);
	await gradeAnswers(questions, rows.toReversed(), 1, ask);
	expect(requests[1]).toBe(requests[0]);
	expect(rows.map((row) => row.map(({ text }, index) => grade(index, text)))).toEqual([
		["right", "unknown", "ungraded"],
		["wrong", "missing", "ungraded"],
	]);
	await expect(gradeAnswers(questions, rows, 1, async () => "Fine work.")).rejects.toThrow("No grade could be read");
});

test("a transcript larger than the window is asked about in pieces that fit", async () => {
	const messages = Array.from({ length: 40 }, (_, gate) => ({
		entryId: "",
		message: { role: "user", content: `The code of gate-${gate} is 1. ${"filler ".repeat(500)}`, timestamp: 0 },
	}));
	const sizes: number[] = [];
	const ask = async (_label, _system, text: string) => {
		sizes.push(text.length / 4);
		return `\`\`\`json\n${examiner({ text })}\n\`\`\``;
	};
	expect(await writeQuestions(messages, { contextWindow: 16_000, seed: 1 }, ask)).toHaveLength(40);
	expect(sizes.length).toBeGreaterThan(2);
	expect(Math.max(...sizes)).toBeLessThan(16_000 * 0.75);
});

test("a replay's clock stands still, and nothing outside the replay reads it", async () => {
	const inside = withClock({ now: 5 }, async () => {
		await sleep(20);
		return [Date.now(), new Date().getUTCFullYear(), +new Date(9), withClock({}, Date.now) > 5];
	});
	expect(Date.now()).toBeGreaterThan(5);
	expect(await inside).toEqual([5, 1970, 9, true]);
});
