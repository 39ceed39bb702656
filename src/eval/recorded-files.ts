/** Questions on the files that the recording itself changed, or only read. */
import { basename, dirname, extname } from "node:path";
import type { Item } from "../session/items.ts";
import { fileQuestion, PAIRS, type Question } from "./questions.ts";
import type { Random } from "./random.ts";

const CHANGING: ReadonlySet<string | undefined> = new Set(["edit", "write"]);
const LOOKING: ReadonlySet<string | undefined> = new Set(["read", "grep", "find", "ls"]);
/** Each candidate costs a search of the whole session. */
const MOST_CANDIDATES = 200;

/**
 * Pairs a changed file with an untouched one of the same folder and type, so that a path hints at neither. A file counts
 * as untouched only if no command names it. `tail` is the text that stays in the context: no file in it is asked about.
 */
export function recordedFileQuestions(items: readonly Item[], tail: string, random: Random): Question[] {
	const changed = new Set<string>();
	const read = new Set<string>();
	const commands: string[] = [];
	for (const { kind, tool, failed, text } of items) {
		const path = kind === "result" && !failed ? tool?.arguments.path : undefined;
		if (typeof path === "string" && CHANGING.has(tool?.name)) changed.add(path);
		if (typeof path === "string" && tool?.name === "read") read.add(path);
		if (kind === "shell" || (kind === "call" && !LOOKING.has(tool?.name))) {
			commands.push(CHANGING.has(tool?.name) ? String(tool?.arguments.path ?? text) : text);
		}
	}
	const mayHaveChanged = commands.join("\n");
	const candidates = (paths: Set<string>): string[] =>
		random
			.shuffled([...paths])
			.slice(0, MOST_CANDIDATES)
			.filter((path) => !tail.includes(basename(path)));
	const untouched = candidates(read).filter((path) => !mayHaveChanged.includes(basename(path)));

	const questions: Question[] = [];
	const add = (path: string, isChanged: boolean): number =>
		questions.push({ ...fileQuestion(path, basename(path), isChanged), planted: false });
	for (const path of candidates(changed)) {
		const twin = untouched.findIndex((other) => dirname(other) === dirname(path) && extname(other) === extname(path));
		if (twin < 0 || questions.length === PAIRS * 2) continue;
		add(path, true);
		add(untouched.splice(twin, 1)[0] as string, false);
	}
	return questions;
}
