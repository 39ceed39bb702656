/** Reads a branch from a session file that Pi does not have open. */
import { basename, join } from "node:path";
import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import { type Handoff, withInherited } from "../../session/checkpoints.ts";
import { entryProblem } from "../../session/entry-shape.ts";
import { forEachLine, headerOf, type ProjectFile, parseLine } from "../../session/project-files.ts";
import { fieldsOf } from "../../text/fields.ts";
import { formatCount } from "../../text/format.ts";
import { oneLine } from "../../text/plain-text.ts";

/** Without a leaf, its branch is the one that Pi would resume. */
export type StoredSession = ProjectFile & { readonly leafId?: string };

interface Node<Kept> {
	readonly kept: Kept;
	readonly parent: Node<Kept> | undefined;
}

/** Nothing for a damaged line. The first format has no ids, so there the line's place stands in. */
export function entryAt(value: unknown, position: number): SessionEntry | undefined {
	if (entryProblem(value, 1)) return undefined;
	const entry = value as SessionEntry;
	return typeof entry.id === "string" ? withInherited([entry])[0] : { ...entry, id: `at-${position}` };
}

/** What `keep` makes of each entry of the branch. It is empty if the file lacks the leaf. */
export async function storedBranch<Kept>(
	{ path, leafId }: StoredSession,
	keep: (entry: SessionEntry, position: number, bytes: number) => Kept,
	signal?: AbortSignal,
): Promise<{ branch: Kept[]; damaged: number }> {
	const nodes = new Map<string | null, Node<Kept>>();
	let last: Node<Kept> | undefined;
	let damaged = 0;
	const visit = (line: Buffer, position: number): void => {
		const value = parseLine(line);
		if (fieldsOf(value).type === "session") return;
		const entry = entryAt(value, position);
		if (!entry) return void damaged++;
		// Where the parent's line is damaged, the branch goes on from the line before.
		const parent = entry.parentId === null ? undefined : (nodes.get(entry.parentId) ?? last);
		last = { kept: keep(entry, position, line.length), parent };
		nodes.set(entry.id, last);
	};
	await forEachLine(path, visit, signal);
	const branch: Kept[] = [];
	for (let node = leafId ? nodes.get(leafId) : last; node; node = node.parent) branch.push(node.kept);
	return { branch: branch.reverse(), damaged };
}

/** `directory` is where sessions are now, in case all of them have been moved. */
export async function sourceOf(
	{ file, sessionId, leafId }: Handoff,
	directory: string,
): Promise<StoredSession | undefined> {
	for (const path of [file, join(directory, basename(file.replaceAll("\\", "/")))]) {
		const header = await headerOf(path);
		if (header?.id === sessionId) return { path, header, leafId };
	}
	return undefined;
}

export function damageNote(damaged: number): string[] {
	return damaged > 0 ? [`Damaged lines skipped: ${formatCount(damaged)}.`] : [];
}

export function unreachableNote(file: string): string {
	return `Out of reach: the session in ${oneLine(file)} is missing or cannot be read.`;
}
