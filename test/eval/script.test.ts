import { SessionManager } from "@earendil-works/pi-coding-agent";
import { expect, test } from "vitest";
import { KINDS } from "../../src/eval/questions.ts";
import { recordingOf, wholeText } from "../../src/eval/recording.ts";
import { readAnswers, scoreAnswers } from "../../src/eval/score.ts";
import { writeScript } from "../../src/eval/script.ts";
import { estimatedTokens } from "../../src/index.ts";
import { generateSession, SessionBuilder } from "../bed/index.ts";

function scriptOf(session: SessionBuilder, { contextWindow = 200_000, ...options } = {} as Record<string, number>) {
	const entries = session.toJsonl("/project").trim().split("\n");
	const manager = SessionManager.inMemory(
		"/project",
		undefined,
		entries.map((line) => JSON.parse(line)),
	);
	const model = { api: "anthropic-messages", provider: "loop", id: "main", contextWindow } as never;
	return writeScript(recordingOf(manager), { model, keepRecentTokens: 2000, seed: 1, ...options });
}

const SESSION = generateSession({ tokens: 20_000 });
const SEEDS = Array.from({ length: 60 }, (_, index) => index + 1);

test.for(["yes", "no", "unknown"] as const)("always answering %s scores chance in every kind", (answer) => {
	for (const seed of SEEDS.slice(0, 10)) {
		const { questions } = scriptOf(SESSION, { seed });
		const scores = scoreAnswers(questions, Array(48).fill(answer));
		expect(questions).toHaveLength(48);
		expect(Object.values(scores).map(({ score }) => score)).toEqual([0.5, 0.5, 0.5, 0.5, 0.5]);
	}
});

test("a seed fixes the script, and another changes it", () => {
	expect(scriptOf(SESSION)).toEqual(scriptOf(SESSION));
	expect(scriptOf(SESSION, { seed: 2 }).questions).not.toEqual(scriptOf(SESSION).questions);
});

test("neither the wording nor the place of a question predicts its answer", () => {
	const scripts = SEEDS.map((seed) => scriptOf(SESSION, { seed }));
	const asked = scripts.flatMap(({ questions }) => questions.map((question, place) => ({ ...question, place })));
	const planted = asked.filter((question) => question.planted);
	const wording = ({ text, subject }) => text.replace(subject, "").replace(/exactly .*/, "");
	for (const feature of [wording, ({ place }) => place]) {
		for (const key of new Set(planted.map(feature))) {
			const group = planted.filter((question) => feature(question) === key);
			const yes = group.filter(({ expected }) => expected === "yes").length;
			expect(Math.abs(yes / group.length - 0.5), String(key)).toBeLessThan(0.25);
		}
	}
});

test("the script bears out every expected answer, and its tail holds none", () => {
	for (const seed of SEEDS.slice(0, 10)) {
		const { pieces, tail, questions } = scriptOf(SESSION, { seed });
		const [all, kept] = [wholeText(pieces.flat()), wholeText(tail)];
		for (const { kind, text, expected, subject } of questions) {
			const [, quoted] = /"(.*)"/.exec(text) ?? /exactly (.*)\?/.exec(text) ?? [];
			const evidence = {
				rules: [quoted],
				identifiers: [quoted],
				work: [`Finished: ${quoted}`],
				files: [`block(s) in ${quoted}`, `wrote to ${quoted}`],
			}[kind];
			const isShown = evidence.some((part) => all.includes(part));
			expect(isShown, text).toBe(expected === "yes");
			expect(kept).not.toContain(subject);
			if (kind === "work") expect(all.lastIndexOf(`Still open: ${quoted}`) < all.indexOf(evidence[0])).toBe(isShown);
		}
		expect(new Set(questions.map(({ kind }) => kind))).toEqual(new Set(KINDS));
	}
});

test("a recorded file is asked about only if the recording leaves no doubt and the tail does not name it", () => {
	const session = new SessionBuilder().user("Go.");
	const read = (path) => session.tool("read", { path }, "text");
	for (const name of ["changed", "same", "sed", "failed", "named-late"]) read(`/project/lib/${name}.py`);
	read("docs/alone.md");
	for (const name of ["changed", "late", "b", "c"]) session.tool("edit", { path: `./lib/${name}.py` }, "ok");
	session.tool("edit", { path: "lib/failed.py" }, "no match", { isError: true });
	session.tool("bash", { command: "cd lib && sed -i s/a/b/ sed.py" }, "");
	generateSession({ tokens: 12_000 }, session).assistant("See late.py, named-late.py, b.py and c.py.");
	const recorded = scriptOf(session).questions.filter(({ text }) => /\.(py|md)"/.test(text));
	expect(recorded.map(({ text, expected }) => `${expected} ${/"(.*)"/.exec(text)?.[1]}`).sort()).toEqual([
		"no lib/same.py",
		"yes lib/changed.py",
	]);
});

test("the replay has the branch's whole conversation, without checkpoints, other branches or private commands", () => {
	const session = new SessionBuilder().user("First words.").assistant("Yes.");
	const fork = session.lastId as string;
	session.user("Abandoned words.").branch(fork).bash("cat", "Private words.", { excludeFromContext: true });
	generateSession({ tokens: 12_000 }, session).compaction("Old checkpoint.");
	const text = wholeText(scriptOf(session).pieces.flat());
	expect(text).toContain("First words.");
	expect(text).not.toMatch(/Abandoned|Private|Old checkpoint/);
});

test("the rounds follow the session and the window, and never part a call from its result", () => {
	expect(scriptOf(SESSION).pieces).toHaveLength(4);
	expect(scriptOf(generateSession({ tokens: 5500 })).pieces.length).toBeLessThan(4);
	const { pieces } = scriptOf(generateSession({ tokens: 150_000 }), { contextWindow: 32_000 });
	expect(pieces.length).toBeGreaterThan(4);
	for (const piece of pieces) {
		expect(estimatedTokens(piece)).toBeLessThan(28_000);
		expect(piece[0]?.role).not.toBe("toolResult");
	}
	expect(() => scriptOf(SESSION, { rounds: 50 })).toThrow(/next to nothing.*takes 1 to \d+/);
	expect(() => scriptOf(SESSION, { rounds: 1, contextWindow: 16_000 })).toThrow(/would not fit.*takes 3 to/);
	expect(() => scriptOf(SESSION, { contextWindow: 8000 })).toThrow("--keep-recent");
});

test("answers are read through Markdown, but nothing is guessed", () => {
	const reply = [
		"Here you are:",
		"1: yes\r",
		"- **2.** **No** - it was only read",
		'  "3": "Unknown",',
		"4: no idea",
		"5: yes/no",
		"6: yes",
		"6: no",
		"6: yes",
		"Q8) YES.",
		"99: no",
	].join("\n");
	expect(readAnswers(reply, 8)).toEqual(["yes", "no", "unknown", ...Array(4).fill("unreadable"), "yes"]);
});
