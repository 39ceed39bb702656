/** What an extractive checkpoint knows. Each one adds its span to the digest of the one before, and stores the result. */

import type { Item } from "../../session/items.ts";
import { clip, head, plainText, shortLine } from "../../text/plain-text.ts";
import { displayPath, isLookup, pathOf } from "../tools/calls.ts";
import { type CommandOutcome, errorLines, outcomeOf, outputLines } from "../tools/command-outcome.ts";
import { editedPaths } from "../tools/edits.ts";
import { hasPlan, reasonsIn } from "./agent-words.ts";
import { changeOf } from "./change.ts";
import { isKnownDigest } from "./sources.ts";

/** The most entries that a list keeps. */
const LIST_LENGTH = 40;
const LISTS = ["replies", "actions", "edits", "problems", "reasons"] as const;
const NOTE_CHARS = 2400;
/** Older replies are stored at this length. */
const OLD_REPLY_CHARS = 400;
const FULL_REPLIES = 8;
/** A plan outlives the message that accepts it. After the next, the work has usually moved on. */
const PLAN_MESSAGES = 1;

/** Something that the agent said. */
export interface Note {
	readonly entryId: string;
	readonly timestamp: number;
	readonly text: string;
}

/** The last run of a command, or the last call of a tool that is neither a shell, an edit nor a lookup. */
export interface Action extends Note {
	/** Only a command's own. */
	readonly exitCode?: number;
	readonly runs: number;
	/** How its output ended, as a sentence. */
	readonly ending: string;
	readonly isCheck: boolean;
}

/** The last edit of a file. */
export interface Edit extends Note {
	readonly edits: number;
	readonly change: string;
}

/** A command that failed by its own exit code, or a tool that reported an error. */
export interface Problem extends Note {
	/** A success of all of these ends it: checks, a command or a file. */
	readonly keys: readonly string[];
	readonly lines: readonly string[];
	readonly resolved: boolean;
	/** Work followed that may have mended it. */
	readonly stale: boolean;
}

/** Each list is oldest first. */
export interface Digest {
	readonly v: 2;
	/** The agent's last words before each message of the user. */
	replies: Note[];
	actions: Action[];
	edits: Edit[];
	problems: Problem[];
	/** Sentences in which the agent named a cause or gave a reason. */
	reasons: Note[];
	/** With the number of messages that the user has sent since. */
	plan?: Note & { readonly age: number };
	/** The agent's latest words, and whether it called a tool after them. */
	latest?: Note & { readonly continued: boolean };
	/** The last few calls, as lines. */
	steps: string[];
	/** How many entries fell off the start of each list. */
	readonly dropped: Record<(typeof LISTS)[number], number>;
}

export function emptyDigest(): Digest {
	const dropped = { replies: 0, actions: 0, edits: 0, problems: 0, reasons: 0 };
	return { v: 2, replies: [], actions: [], edits: [], problems: [], reasons: [], steps: [], dropped };
}

/** Version 1 guessed at verdicts and left lines out of its diffs, so those go. Nothing for a version that we do not know. */
export function storedDigest(stored: unknown): Digest | undefined {
	if (!isKnownDigest(stored)) return undefined;
	const old = stored as Digest;
	if (old.v === 2) return old;
	return {
		...old,
		v: 2,
		actions: old.actions.map(({ entryId, timestamp, text, runs, isCheck }) => ({
			entryId,
			timestamp,
			text,
			runs,
			isCheck,
			ending: "",
		})),
		edits: old.edits.map((edit) => ({ ...edit, change: "" })),
		problems: old.problems.map((problem) => ({ ...problem, resolved: false, stale: true })),
		plan: old.plan && { ...old.plan, age: PLAN_MESSAGES },
		steps: [],
	};
}

function noteOf({ entryId, timestamp, repeats }: Item, text: string): Note {
	return { entryId, timestamp: repeats?.lastTimestamp ?? timestamp, text };
}

/** `dedupe` keeps the first copy of a repeat, but the last run of a command is the one that counts. */
function inOrderOfLastCopy(items: readonly Item[]): Item[] {
	let clock = 0;
	const timed = items.map((item) => {
		clock = Math.max(clock, item.timestamp);
		return { item, time: Math.max(clock, item.repeats?.lastTimestamp ?? 0) };
	});
	return timed.sort((a, b) => a.time - b.time).map(({ item }) => item);
}

/** Takes the entry with this text out of a list. */
function take<T extends Note>(list: T[], text: string): T | undefined {
	const index = list.findIndex((entry) => entry.text === text);
	return index < 0 ? undefined : list.splice(index, 1)[0];
}

function addWords(digest: Digest, item: Item): void {
	const text = plainText(clip(item.text.trim(), NOTE_CHARS * 0.7, NOTE_CHARS * 0.3));
	digest.latest = { ...noteOf(item, text), continued: false };
	if (hasPlan(text)) digest.plan = { ...noteOf(item, text), age: 0 };
	for (const reason of reasonsIn(text)) {
		take(digest.reasons, reason);
		digest.reasons.push(noteOf(item, reason));
	}
}

export function madeStale(problems: readonly Problem[]): Problem[] {
	return problems.map((problem) => ({ ...problem, stale: true }));
}

function endTurn(digest: Digest): void {
	const { latest, replies } = digest;
	if (latest && !latest.continued) {
		replies.push({ entryId: latest.entryId, timestamp: latest.timestamp, text: latest.text });
	}
	digest.replies = replies.map((reply, index) =>
		index < replies.length - FULL_REPLIES && reply.text.length > OLD_REPLY_CHARS
			? { ...reply, text: `${head(reply.text, OLD_REPLY_CHARS - 1)}…` }
			: reply,
	);
	const { plan } = digest;
	digest.plan = plan && plan.age < PLAN_MESSAGES ? { ...plan, age: plan.age + 1 } : undefined;
	digest.latest = undefined;
	digest.steps = [];
}

function settle(digest: Digest, keys: readonly string[]): void {
	digest.problems = digest.problems.map((problem) => {
		const open = problem.keys.filter((key) => !keys.includes(key));
		return open.length === problem.keys.length ? problem : { ...problem, keys: open, resolved: open.length === 0 };
	});
}

function addProblem(digest: Digest, note: Note, keys: readonly string[], lines: readonly string[]): void {
	const isSuperseded = (problem: Problem): boolean =>
		problem.text === note.text || (!problem.resolved && problem.keys.every((key) => keys.includes(key)));
	digest.problems = [
		...digest.problems.filter((old) => !isSuperseded(old)),
		{ ...note, keys, lines, resolved: false, stale: false },
	];
}

function addAction(digest: Digest, item: Item, text: string, about: Omit<Action, keyof Note | "runs">): void {
	const runs = (take(digest.actions, text)?.runs ?? 0) + (item.repeats?.copies ?? 1);
	digest.actions.push({ ...noteOf(item, text), ...about, runs });
}

/** This and {@link addToolResult} return a line that names the call. */
function addCommand(digest: Digest, item: Item, outcome: CommandOutcome): string {
	const { command, steps, checks, exitCode, lines, verdict, ending } = outcome;
	const text = `${item.kind === "shell" ? "(run by the user) " : ""}$ ${command}`;
	if (steps.length === 0 && item.kind !== "shell") return text;
	const keys = [checks, steps, [command]].find(({ length }) => length > 0) ?? [];
	addAction(digest, item, text, { exitCode, ending, isCheck: checks.length > 0 });
	// Pi reports a command that it blocked or stopped as an error too.
	if (exitCode || (item.failed && item.exitCode === undefined))
		addProblem(digest, noteOf(item, text + verdict), keys, errorLines(lines));
	else digest.problems = madeStale(digest.problems);
	if (exitCode === 0) settle(digest, [...steps, command]);
	return text + verdict;
}

function addToolResult(digest: Digest, item: Item, cwd: string): string {
	const { name = "", arguments: args = {} } = item.tool ?? {};
	const edited = editedPaths(item).map((path) => shortLine(displayPath(path, cwd), 160));
	const path = pathOf(item);
	const subject = edited[0] ?? shortLine(path ? displayPath(path, cwd) : JSON.stringify(args), 160);
	const text = `${shortLine(name, 60)} ${subject}${item.failed ? " → error" : ""}`;
	if (isLookup(item)) return text;
	const key = edited[0] ?? name;
	if (item.failed) {
		addProblem(digest, noteOf(item, text), [key], outputLines(item.text).slice(0, 2));
		return text;
	}
	// A call that went through when the agent tried again taught nothing.
	digest.problems = madeStale(digest.problems.filter(({ keys }) => keys[0] !== key));
	if (edited.length === 0) addAction(digest, item, text, { ending: "", isCheck: false });
	for (const file of new Set(edited)) {
		const edits = (take(digest.edits, file)?.edits ?? 0) + 1;
		digest.edits.push({ ...noteOf(item, file), edits, change: path ? changeOf(args) : "" });
	}
	return text;
}

function trim(digest: Digest): void {
	for (const name of LISTS) {
		while (digest[name].length > LIST_LENGTH) {
			// An old test result outlasts a newer one-off command, up to half of the list.
			const oneOff = name === "actions" ? digest.actions.findIndex(({ isCheck }) => !isCheck) : 0;
			digest[name].splice(oneOff >= 0 && oneOff < LIST_LENGTH / 2 ? oneOff : 0, 1);
			digest.dropped[name]++;
		}
	}
}

/** The digest with the items added. */
export function digestOf(earlier: Digest, items: readonly Item[], cwd: string): Digest {
	const digest = structuredClone(earlier);
	for (const item of inOrderOfLastCopy(items)) {
		if (item.kind === "user" && !item.tool) endTurn(digest);
		else if (item.kind === "assistant") addWords(digest, item);
		else if (item.kind === "branch-summary") {
			digest.replies.push(noteOf(item, `(Summary of a branch that was left) ${clip(item.text, NOTE_CHARS, 0)}`));
		} else if (item.kind === "result" || item.kind === "shell") {
			const outcome = outcomeOf(item, cwd);
			const step = outcome ? addCommand(digest, item, outcome) : addToolResult(digest, item, cwd);
			digest.steps = [...digest.steps.slice(-5), step];
			if (digest.latest && item.kind === "result") digest.latest = { ...digest.latest, continued: true };
		}
		trim(digest);
	}
	return digest;
}
