/** Lays a digest out as sections 2 to 6. Whatever the agent or a tool said is quoted, so it cannot pass for the user's. */

import { formatTime } from "../../text/format.ts";
import { clip, fence, shortLine } from "../../text/plain-text.ts";
import { verdictOf } from "../tools/command-outcome.ts";
import type { Action, Digest, Edit, Note, Problem } from "./digest.ts";

/** The count of what was left out. */
const COUNT_CHARS = 30;

/** The forms of a list entry, fullest first. */
type Forms = readonly string[];

function stamp({ timestamp, entryId }: Note): string {
	return `${formatTime(timestamp)}, entry ${entryId}`;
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
	return entries.length > 0 ? [label, ...lines].join("\n") : "";
}

function quoted(label: string, note: Note | undefined, budget: number): string {
	if (!note) return "";
	const room = Math.max(80, budget - label.length - 100);
	return `${label} (${stamp(note)}):\n${fence(clip(note.text, room * 0.7, room * 0.3))}`;
}

function replyForms(reply: Note): Forms {
	return [2400, 900, 400, 200].map((length) => `- ${stamp(reply)}: ${shortLine(reply.text, length)}`);
}

function actionForms({ text, exitCode, runs, ending, timestamp }: Action): Forms {
	const verdict = `${verdictOf(exitCode)}${runs > 1 ? ` (last of ${runs} runs)` : ""}`;
	const start = `- ${formatTime(timestamp)}`;
	return [`${start} ${text}${verdict}${ending && ` · ${ending}`}`, `${start} ${shortLine(text, 110)}${verdict}`];
}

function editForms({ text, edits, change }: Edit): Forms {
	const line = `- ${text}${edits > 1 ? ` (${edits} edits)` : ""}`;
	return change ? [`${line}\n${fence(change, "diff")}`, line] : [line];
}

function problemForms(problem: Problem): Forms {
	const [first = "no output"] = problem.lines;
	const brief = `- ${formatTime(problem.timestamp)} ${shortLine(problem.text, 120)}: ${JSON.stringify(first)}`;
	if (problem.resolved || problem.lines.length === 0) return [brief];
	return [`- ${problem.text} (${stamp(problem)})\n${fence(problem.lines.join("\n"))}`, brief];
}

function parts(...texts: string[]): string {
	return texts.filter(Boolean).join("\n\n") || "None recorded.";
}

export function progress({ replies, actions, dropped, plan }: Digest, budget: number): string {
	const label = "Commands and other calls; failures are in section 4. Without an arrow, the exit code is unknown:";
	const notFailed = actions.filter(({ exitCode }) => !exitCode);
	const commands = list(label, notFailed.map(actionForms), budget * 0.45, dropped.actions);
	const forms = replies.filter(({ entryId }) => entryId !== plan?.entryId).map(replyForms);
	const reports = list("What the agent reported, unverified:", forms, budget - commands.length, dropped.replies);
	return parts(reports, commands);
}

export function changes({ edits, dropped }: Digest, budget: number): string {
	return parts(
		list("Edited files, with the start of the last edit before the cut:", edits.map(editForms), budget, dropped.edits),
	);
}

export function errors({ problems, dropped }: Digest, budget: number): string {
	const open = problems.filter(({ resolved }) => !resolved);
	const briefly = (problem: Problem): Forms => problemForms(problem).slice(-1);
	const recent = list(
		"Unresolved, as no work has followed:",
		open.filter(({ stale }) => !stale).map(problemForms),
		budget * 0.8,
	);
	const older = list(
		"Earlier failures, which later work may have fixed:",
		open.filter(({ stale }) => stale).map(briefly),
		(budget - recent.length) * 0.6,
		dropped.problems,
	);
	const fixed = problems.filter(({ resolved }) => resolved).map(briefly);
	const mended = list("Failed, then succeeded:", fixed, budget - recent.length - older.length);
	return parts(recent, older, mended, "A failure that a pipe or the like hid is not listed here.");
}

export function decisions({ plan, latest, reasons, dropped }: Digest, budget: number): string {
	const label = "A plan of the agent, which may have been done or dropped since";
	const isLatest = plan && plan.entryId === latest?.entryId;
	const planned = isLatest ? "" : quoted(label, plan, budget * 0.65);
	const lines = reasons.filter(({ entryId }) => entryId !== plan?.entryId && entryId !== latest?.entryId);
	const forms = lines.map((reason) => [`- ${stamp(reason)}: ${reason.text}`]);
	const title = "What the agent thought at the time, unverified; later work may have disproved it:";
	return parts(list(title, forms, budget - planned.length, dropped.reasons), planned);
}

export function anchor({ latest, steps }: Digest, budget: number): string {
	const request = "Go on from the messages after this checkpoint.";
	const forms = steps.map((step) => [`- ${step}`, `- ${shortLine(step, 60)}`]);
	const calls = list("Last calls before the cut:", forms, budget * 0.35);
	const words = quoted("The agent's last words before the cut", latest, budget - calls.length - request.length);
	return parts(request, words, calls);
}
