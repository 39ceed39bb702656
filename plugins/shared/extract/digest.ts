/** What an extractive checkpoint knows. Each one adds its span to the digest of the one before, and stores the result. */
import { clip, type Item, plainText } from "../../../src/index.ts";
import { isBareContinue } from "../bare-continue.ts";
import { outcomeOf, shortLine, tellingLines } from "../command-outcome.ts";
import { displayPath, isEdit, isLookup, pathOf } from "../tools.ts";
import { changeOf } from "./change.ts";

/** The most entries that a list keeps. */
const LIST_LENGTH = 40;
const NOTE_CHARS = 2400;
const LOOKS_AROUND =
	/^(?:ls|cat|head|tail|grep|rg|find|fd|wc|pwd|cd|echo|which|tree|sleep|nl|stat|diff|awk|sed -n|git (?:status|diff|log|show|grep|blame))(?: |$)/;
const LIST_LINE = /^ {0,3}(?:\d{1,2}[.)]|[-*] \[[ x]\]|#{1,4} \d{1,2}[.)]) /gm;
const PLANS =
	/\b(?:plan|next|steps?|todo|remaining|recommend\w{0,8}|I['’]ll|I will|need to|pasos|siguiente|étapes|Schritte|passos)\b|план|шаг|计划|步骤|下一步|計画|手順|계획|단계|다음/i;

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
}

/** Each list is oldest first. */
export interface Digest {
	readonly v: 1;
	/** The agent's last words before each message of the user. */
	replies: Note[];
	actions: Action[];
	edits: Edit[];
	problems: Problem[];
	plan?: Note;
	/** The agent's latest words, and whether it called a tool after them. */
	latest?: Note & { readonly continued: boolean };
	/** The last few calls, as lines. */
	steps: string[];
	/** How many entries fell off the start of each list. */
	readonly dropped: Record<"replies" | "actions" | "edits" | "problems", number>;
}

export function emptyDigest(): Digest {
	const dropped = { replies: 0, actions: 0, edits: 0, problems: 0 };
	return { v: 1, replies: [], actions: [], edits: [], problems: [], steps: [], dropped };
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
	if ((text.match(LIST_LINE)?.length ?? 0) >= 2 && PLANS.test(text)) digest.plan = noteOf(item, text);
}

function endTurn(digest: Digest): void {
	const { latest } = digest;
	if (latest && !latest.continued) {
		digest.replies.push({ entryId: latest.entryId, timestamp: latest.timestamp, text: latest.text });
	}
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
	digest.problems = [...digest.problems.filter((old) => !isSuperseded(old)), { ...note, keys, lines, resolved: false }];
}

function addAction(digest: Digest, item: Item, text: string, about: Omit<Action, keyof Note | "runs">): void {
	const runs = (take(digest.actions, text)?.runs ?? 0) + (item.repeats?.copies ?? 1);
	digest.actions.push({ ...noteOf(item, text), ...about, runs });
}

/** Returns a line that names the call. */
function addResult(digest: Digest, item: Item, cwd: string): string {
	const outcome = outcomeOf(item, cwd);
	if (outcome) {
		const { checks, failed, verdict, lines } = outcome;
		const text = `${item.kind === "shell" ? "(run by the user) " : ""}$ ${outcome.command}`;
		const keys = checks.length > 0 ? checks : [outcome.command];
		const looksAround =
			checks.length === 0 && outcome.command.split(/ && |; /).every((step) => LOOKS_AROUND.test(step));
		if (looksAround && item.kind !== "shell" && !/ >>? ?[^&/ ]/.test(outcome.command)) return `${text} → ${verdict}`;
		addAction(digest, item, text, { verdict, output: failed ? "" : (lines[0] ?? ""), isCheck: checks.length > 0 });
		if (failed) addProblem(digest, noteOf(item, text), keys, lines);
		else settle(digest, keys);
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
	for (const name of ["replies", "actions", "edits", "problems"] as const) {
		if (digest[name].length <= LIST_LENGTH) continue;
		// An old test result outlasts a newer one-off command, up to half of the list.
		const oneOff = name === "actions" ? digest.actions.findIndex(({ isCheck }) => !isCheck) : 0;
		digest[name].splice(oneOff >= 0 && oneOff < LIST_LENGTH / 2 ? oneOff : 0, 1);
		digest.dropped[name]++;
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
