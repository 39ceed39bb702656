/** Shares out the room of a checkpoint among the sections that plugins declare. */
import type { Section } from "./data.ts";
import type { StepResult } from "./hooks.ts";
import type { Run } from "./run.ts";

const USUAL_RANK = 50;
/** A section's tags and title. */
const FRAME_CHARS = 90;
/** The note that opens a checkpoint. */
const NOTE_CHARS = 450;

/** What `hooks.section` is told of a section. Sizes are in characters; see {@link Run.room}. */
export interface SectionDeclaration {
	readonly id: string;
	readonly title: string;
	/** Lower ranks get their room first: 10 for pins, 20 for the user's words, 30 for the log. Unless set, 50. */
	readonly rank?: number;
	/** The most room that it has a use for. Unless set, 2% of the window, up to 8,000 characters. */
	needs?(run: Run): number;
	/** What it gets however little is left. */
	readonly least?: number;
	/** It is never cut to its room. */
	readonly whole?: boolean;
	/** It cannot be had again: `edit` offers it, and a preset without it has it summarized. */
	readonly carried?: boolean;
	/** It belongs in the summary of a branch that `/tree` leaves, too. */
	readonly inBranchSummary?: boolean;
	/** It is slow to write, so it is written when a background draft is ready, and may be 30 seconds old at the commit. */
	readonly reusable?: boolean;
	/** It speaks of this tool, and is left out of requests while the agent lacks it. */
	readonly tool?: string;
}

type Content = string | Pick<Section, "body" | "passages">;

/** Writes a section's body in at most `room` characters, or nothing to leave it out. */
export type SectionStep = (run: Run, room: number) => StepResult<Content> | Promise<StepResult<Content>>;

/** For `run.shared`: gives the characters that a whole checkpoint may take. A trigger that knows its start provides it. */
export function checkpointRoom(): (run: Run) => number {
	return () => Infinity;
}

/** The characters of a section that names no need. */
export function usualRoom(run: Run): number {
	return run.room(0.02, 8000);
}

function sizeOf(sections: readonly Section[]): number {
	return sections.reduce((sum, { body }) => sum + body.length + FRAME_CHARS, 0);
}

/** A declared section, and the step that writes it within what is `left`. */
export interface Declared {
	readonly declaration: SectionDeclaration;
	write(left: number): Promise<readonly Section[]>;
}

/** What the steps of `reusable` sections have written, and the room that they had. */
export type Reusable = Map<
	SectionDeclaration,
	{ readonly room: number; readonly content: Partial<Exclude<Content, string>> }
>;

/** The room that a section gets of what is `left`, and the section. */
export async function writeSection(
	declaration: SectionDeclaration,
	step: SectionStep,
	left: number,
	run: Run,
	{ reusable, isBehind }: { readonly reusable: Reusable; readonly isBehind: boolean },
): Promise<Section[]> {
	const { id, least = 0, whole, carried } = declaration;
	const title = declaration.title + (declaration.reusable && isBehind ? " (from before the latest tool calls)" : "");
	const room = Math.floor(Math.max(least, Math.min((declaration.needs ?? usualRoom)(run), left)));
	const earlier = reusable.get(declaration);
	const fits = earlier && Math.min(earlier.room, earlier.content.body?.length ?? 0) <= room;
	const written = fits ? earlier.content : await step(run, room);
	const content = typeof written === "string" ? { body: written } : (written ?? {});
	if (declaration.reusable) reusable.set(declaration, { room, content });
	const { body, passages = carried ? [] : undefined }: Partial<Section> = content;
	return body ? [{ id, title, body, passages, budget: whole ? body.length : room }] : [];
}

/** Writes the sections in the order of their ranks. What one leaves goes to the next. */
export async function shareOut(
	all: readonly Declared[],
	run: Run,
): Promise<Map<SectionDeclaration, readonly Section[]>> {
	const waiting = all
		.filter(({ declaration }) => declaration.inBranchSummary || run.trigger.reason !== "branch")
		.sort((a, b) => (a.declaration.rank ?? USUAL_RANK) - (b.declaration.rank ?? USUAL_RANK));
	const written = new Map<SectionDeclaration, readonly Section[]>();
	let left = run.shared(checkpointRoom)(run) - NOTE_CHARS - run.draft.text.length - sizeOf(run.draft.sections ?? []);
	for (let next = waiting.shift(); next; next = waiting.shift()) {
		const promised = waiting.reduce((sum, { declaration: { least } }) => sum + (least ? least + FRAME_CHARS : 0), 0);
		const sections = await next.write(left - promised - FRAME_CHARS);
		written.set(next.declaration, sections);
		left -= sizeOf(sections);
	}
	return written;
}
