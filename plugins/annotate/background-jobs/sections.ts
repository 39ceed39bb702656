import { fitLines, head, oneLine, plainText } from "../../../src/index.ts";
import { maskEach } from "../../../src/kit/index.ts";
import type { Job, JobKind } from "./job.ts";

const MAX_JOBS = 100;
/** Masking sees more than is shown, because a part of a secret may not be recognised. */
const MASKED_CHARS = 8000;
const SHOWN_CHARS = 160;
const UNVERIFIED_NOTE = 'An "unverified" one was last seen before Pi restarted and may be gone: check it once first.';

export const HEADINGS = {
	terminal: {
		id: "terminals",
		title: "Running background terminals",
		note: "Do not start a second copy of these.",
	},
	subagent: {
		id: "subagents",
		title: "Background subagents that have not reported back",
		note: "Their reports arrive by themselves. Do not poll, relaunch or duplicate them.",
	},
} as const;

/** Quoted as JSON, so that where another program's text begins and ends is never in doubt. */
function quote(text: string): string {
	const line = oneLine(text);
	return JSON.stringify(line.length > SHOWN_CHARS ? `${head(line, SHOWN_CHARS)}…` : line);
}

function row(job: Job, [id, title, command]: readonly string[]): string {
	const parts = [
		id && `id ${quote(id)}`,
		title && title !== command && quote(title),
		command && `command ${quote(command)}`,
	];
	const state = job.unverified ? " (unverified)" : job.finished ? " (finished; its report is still to come)" : "";
	return `- ${parts.filter(Boolean).join(", ")}${state}`;
}

/** The jobs of one kind; empty if there are none. Confirmed jobs come first, so that they are the last to be cut. */
export async function listJobs(kind: JobKind, all: readonly Job[], budget: number): Promise<string> {
	const jobs = all.filter((job) => job.kind === kind && (job.id || job.title || job.command));
	if (jobs.length === 0) return "";
	const ordered = [...jobs.filter((job) => !job.unverified), ...jobs.filter((job) => job.unverified).reverse()];
	const shown = ordered.slice(0, MAX_JOBS);
	const texts = shown.flatMap(({ id = "", title = "", command = "" }) => [id, title, command]);
	const masked = await maskEach(texts.map((text) => plainText(head(text, MASKED_CHARS))));
	const rows = shown.map((job, index) => row(job, masked.slice(3 * index, 3 * index + 3)));
	const { note } = HEADINGS[kind];
	const notes = shown.some((job) => job.unverified) ? `${note} ${UNVERIFIED_NOTE}` : note;
	// In a small window, the notes alone would use up the budget. One job always has room.
	const room = Math.max(budget - notes.length - 1, (rows[0]?.length ?? 0) + 30);
	return `${notes}\n${fitLines(rows, room, jobs.length - shown.length)}`;
}
