/** Lays a digest out as sections 2 to 6. Whatever the agent or a tool said is quoted, so it cannot pass for the user's. */
import { clip, fence } from "../../../src/index.ts";
import { shortLine } from "../command-outcome.ts";
import { dateOf, type Quote } from "../user-words/user-ledger.ts";
import type { Action, Digest, Edit, Note, Problem } from "./digest.ts";

/** The count of what was left out. */
const COUNT_CHARS = 30;
/** An error stays in full until the user has sent more messages than this. */
const RECENT_MESSAGES = 2;

/** The forms of a list entry, fullest first. */
type Forms = readonly string[];

function stamp({ timestamp, entryId }: Note): string {
	return `${dateOf(timestamp)}, entry ${entryId}`;
}

/** The newest entries that fit in their shortest form, then as many as fit in a fuller one. Oldest first. */
export function list(label: string, entries: readonly Forms[], budget: number, dropped = 0): string {
	let room = budget - label.length - COUNT_CHARS;
	const shown: { forms: Forms; text: string }[] = [];
	for (const forms of entries.toReversed()) {
		const text = forms.at(-1) ?? "";
		// The newest few are worth more in full than many older ones in brief.
		const roomy = shown.length < 3 ? forms.find(({ length }) => length < room / 2) : undefined;
		if (text.length >= room) break;
		shown.push({ forms, text: roomy ?? text });
		room -= (roomy ?? text).length + 1;
	}
	for (const entry of shown) {
		const fuller = entry.forms.find(({ length }) => length - entry.text.length <= room) ?? entry.text;
		room -= fuller.length - entry.text.length;
		entry.text = fuller;
	}
	const leftOut = entries.length - shown.length + dropped;
	const lines = [...(leftOut > 0 ? [`(${leftOut} earlier left out)`] : []), ...shown.reverse().map(({ text }) => text)];
	return shown.length > 0 || entries.length > 0 ? [label, ...lines].join("\n") : "";
}

function quoted(label: string, note: Note | undefined, budget: number): string {
	if (!note) return "";
	const room = Math.max(80, budget - label.length - 100);
	return `${label} (${stamp(note)}):\n${fence(clip(note.text, room * 0.7, room * 0.3))}`;
}

function replyForms(reply: Note): Forms {
	return [2400, 900, 400, 200].map((length) => `- ${stamp(reply)}: ${shortLine(reply.text, length)}`);
}

function actionForms({ text, verdict, runs, output, timestamp }: Action): Forms {
	const ending = ` → ${verdict}${runs > 1 ? ` (last of ${runs} runs)` : ""}`;
	const printed = output && `: ${JSON.stringify(shortLine(output, 140))}`;
	return [`- ${dateOf(timestamp)} ${text}${ending}${printed}`, `- ${shortLine(text, 110)}${ending}`];
}

function editForms({ text, edits, change }: Edit): Forms {
	const line = `- ${text}${edits > 1 ? ` (${edits} edits)` : ""}`;
	return change ? [`${line}\n${fence(change, "diff")}`, line] : [line];
}

function problemForms(problem: Problem): Forms {
	const [first = "no output"] = problem.lines;
	const brief = `- ${shortLine(problem.text, 90)}: ${JSON.stringify(first)}`;
	if (problem.resolved || problem.lines.length === 0) return [brief];
	return [`- ${problem.text} (${stamp(problem)})\n${fence(problem.lines.join("\n"))}`, brief];
}

function parts(...texts: string[]): string {
	return texts.filter(Boolean).join("\n\n") || "None recorded.";
}

export function progress({ replies, actions, dropped, plan }: Digest, budget: number): string {
	const commands = list("Commands and other tool calls:", actions.map(actionForms), budget * 0.45, dropped.actions);
	const forms = replies.filter(({ entryId }) => entryId !== plan?.entryId).map(replyForms);
	return parts(
		list("What the agent reported, unverified:", forms, budget - commands.length, dropped.replies),
		commands,
	);
}

export function changes({ edits, dropped }: Digest, budget: number): string {
	return parts(list("Edited files, with lines of the last edit:", edits.map(editForms), budget, dropped.edits));
}

export function errors({ problems, dropped }: Digest, budget: number): string {
	const open = problems.filter(({ resolved }) => !resolved);
	const briefly = (problem: Problem): Forms => problemForms(problem).slice(-1);
	const recent = list(
		"Unresolved, as no later run of the same succeeded:",
		open.filter(({ age }) => age <= RECENT_MESSAGES).map(problemForms),
		budget * 0.8,
	);
	const older = list(
		"Unresolved during earlier requests and not run again, so perhaps out of date:",
		open.filter(({ age }) => age > RECENT_MESSAGES).map(briefly),
		(budget - recent.length) * 0.6,
		dropped.problems,
	);
	const fixed = problems.filter(({ resolved }) => resolved).map(briefly);
	return parts(recent, older, list("Failed, then succeeded:", fixed, budget - recent.length - older.length));
}

export function decisions({ plan, latest, reasons, dropped }: Digest, budget: number): string {
	const label = "The agent's latest plan, which may have been carried out since";
	const isLatest = plan && plan.entryId === latest?.entryId;
	const planned = isLatest ? "The agent's latest plan is in section 6." : quoted(label, plan, budget * 0.65);
	const lines = reasons.filter(({ entryId }) => entryId !== plan?.entryId && entryId !== latest?.entryId);
	const forms = lines.map(({ entryId, text }) => [`- entry ${entryId}: ${text}`]);
	return parts(
		list("Causes and reasons that the agent gave:", forms, budget - planned.length, dropped.reasons),
		planned,
	);
}

export function anchor({ latest, steps }: Digest, current: readonly Quote[], budget: number): string {
	const ids = current.map(({ message }) => message.entryId).join(", ");
	const request = ids
		? `The request under way is marked "current" in section 1 (${ids}).`
		: "Go on from the messages after this checkpoint.";
	const calls = list(
		"Last calls before the cut:",
		steps.map((step) => [`- ${step}`, `- ${shortLine(step, 60)}`]),
		budget * 0.35,
	);
	return parts(request, quoted("The agent's last words", latest, budget - calls.length - request.length), calls);
}
