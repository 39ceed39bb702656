/** What an extractive checkpoint knows. Each one adds its span to the digest of the one before, and stores the result. */
import { clip, head, type Item, plainText } from "../../../src/index.ts";
import { outcomeOf, shortLine, tellingLines } from "../command-outcome.ts";
import { displayPath, isEdit, isLookup, pathOf } from "../tools.ts";
import { isBareContinue } from "../user-words/bare-continue.ts";
import { hasPlan, reasonsIn } from "./agent-words.ts";
import { changeOf } from "./change.ts";

/** The most entries that a list keeps. */
const LIST_LENGTH = 40;
const LISTS = ["replies", "actions", "edits", "problems", "reasons"] as const;
const NOTE_CHARS = 2400;
/** Older replies are stored at this length. */
const OLD_REPLY_CHARS = 400;
const FULL_REPLIES = 8;

/** Something that the agent said. */
export interface Note {
	readonly entryId: string;
	readonly timestamp: number;
	readonly text: string;
}

/** The last run of a command, or the last call of a tool that is neither a shell, an edit nor a lookup. */
export interface Action extends Note {
	readonly verdict: string;
	readonly runs: number;
	readonly output: string;
	readonly isCheck: boolean;
}

/** The last edit of a file. */
export interface Edit extends Note {
	readonly edits: number;
	readonly change: string;
}

export interface Problem extends Note {
	/** A success of all of these ends it: checks, a command or a file. */
	readonly keys: readonly string[];
	readonly lines: readonly string[];
	readonly resolved: boolean;
	/** How many messages the user has sent since. */
	readonly age: number;
}

/** Each list is oldest first. */
export interface Digest {
	readonly v: 1;
	/** The agent's last words before each message of the user. */
	replies: Note[];
	actions: Action[];
	edits: Edit[];
	problems: Problem[];
	/** Sentences in which the agent named a cause or gave a reason. */
	reasons: Note[];
	plan?: Note;
	/** The agent's latest words, and whether it called a tool after them. */
	latest?: Note & { readonly continued: boolean };
	/** The last few calls, as lines. */
	steps: string[];
	/** How many entries fell off the start of each list. */
	readonly dropped: Record<(typeof LISTS)[number], number>;
}

export function emptyDigest(): Digest {
	const dropped = { replies: 0, actions: 0, edits: 0, problems: 0, reasons: 0 };
	return { v: 1, replies: [], actions: [], edits: [], problems: [], reasons: [], steps: [], dropped };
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
	if (hasPlan(text)) digest.plan = noteOf(item, text);
	for (const reason of reasonsIn(text)) {
		take(digest.reasons, reason);
		digest.reasons.push(noteOf(item, reason));
	}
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
	digest.problems = digest.problems.map((problem) => ({ ...problem, age: problem.age + 1 }));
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
		{ ...note, keys, lines, resolved: false, age: 0 },
	];
}

function addAction(digest: Digest, item: Item, text: string, about: Omit<Action, keyof Note | "runs">): void {
	const runs = (take(digest.actions, text)?.runs ?? 0) + (item.repeats?.copies ?? 1);
	digest.actions.push({ ...noteOf(item, text), ...about, runs });
}

/** Returns a line that names the call. */
function addResult(digest: Digest, item: Item, cwd: string): string {
	const outcome = outcomeOf(item, cwd);
	if (outcome) {
		const { command, steps, checks, failed, verdict, lines } = outcome;
		const text = `${item.kind === "shell" ? "(run by the user) " : ""}$ ${command}`;
		if (steps.length === 0 && item.kind !== "shell") return `${text} → ${verdict}`;
		const keys = [checks, steps, [command]].find(({ length }) => length > 0) ?? [];
		addAction(digest, item, text, { verdict, output: failed ? "" : (lines[0] ?? ""), isCheck: checks.length > 0 });
		if (failed) addProblem(digest, noteOf(item, text), keys, lines);
		else settle(digest, [...steps, command]);
		return `${text} → ${verdict}`;
	}
	const { name = "", arguments: args = {} } = item.tool ?? {};
	const change = isEdit(item) ? changeOf(args) : undefined;
	const path = pathOf(item) ?? change?.path;
	const subject = shortLine(path ? displayPath(path, cwd) : JSON.stringify(args), 160);
	const text = `${shortLine(name, 60)} ${subject}`;
	const verdict = item.failed ? "failed" : "ok";
	if (isLookup(item)) return `${text} → ${verdict}`;
	const keys = [change ? subject : name];
	if (item.failed) addProblem(digest, noteOf(item, text), keys, tellingLines(item.text, true, 2));
	// A call that went through when the agent tried again taught nothing.
	else digest.problems = digest.problems.filter((problem) => problem.keys[0] !== keys[0]);
	if (!change) addAction(digest, item, text, { verdict, output: "", isCheck: false });
	else if (!item.failed) {
		const edits = (take(digest.edits, subject)?.edits ?? 0) + 1;
		digest.edits.push({ ...noteOf(item, subject), edits, change: change.snippet });
	}
	return `${text} → ${verdict}`;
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
		if (item.kind === "user" && !isBareContinue(item.text)) endTurn(digest);
		else if (item.kind === "assistant") addWords(digest, item);
		else if (item.kind === "branch-summary") {
			digest.replies.push(noteOf(item, `(Summary of a branch that was left) ${clip(item.text, NOTE_CHARS, 0)}`));
		} else if (item.kind === "result" || item.kind === "shell") {
			digest.steps = [...digest.steps.slice(-5), addResult(digest, item, cwd)];
			if (digest.latest && item.kind === "result") digest.latest = { ...digest.latest, continued: true };
		}
		trim(digest);
	}
	return digest;
}
