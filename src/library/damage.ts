/** What a damaged line costs. Each entry names its parent, so losing one detaches all that came before it. */
import { type SessionEntry, sessionEntryToContextMessages } from "@earendil-works/pi-coding-agent";
import { estimatedTokens } from "../session/size.ts";
import { formatCount } from "../text/format.ts";

/** A line of a session file that cannot be used, or whose parent entry is missing. */
export interface Damage {
	/** Counted from 1, blank lines included. */
	readonly line: number;
	readonly cause: string;
	/** The readable history that this line separates from the current branch, back to the next such line. */
	readonly cutOff: { readonly messages: number; readonly tokens: number };
}

export interface BadLine {
	readonly line: number;
	readonly cause: string;
	/** Set if the line gave no entry. */
	readonly text?: string;
}

function sizeOf(entries: readonly SessionEntry[]): Damage["cutOff"] {
	const messages = entries.flatMap(sessionEntryToContextMessages);
	return { messages: messages.length, tokens: estimatedTokens(messages) };
}

/** `lines` has the line number of each entry. Throws if the entries form a loop, on which Pi would hang. */
export function traceDamage(
	entries: readonly SessionEntry[],
	lines: readonly number[],
	bad: readonly BadLine[],
): Damage[] {
	const indexOf = new Map<string, number>();
	for (const [index, { id }] of entries.entries()) indexOf.set(id, index);
	const parentOf = (index: number): number | undefined => indexOf.get(entries[index]?.parentId ?? "");
	const visited = new Uint8Array(entries.length);
	/** The indexes from one entry back to a root, a gap, or an entry that was reached before. */
	const climb = (from: number): number[] => {
		const chain: number[] = [];
		for (let at: number | undefined = from; at !== undefined && visited[at] === 0; at = parentOf(at)) {
			visited[at] = 1;
			chain.push(at);
		}
		return chain;
	};
	/** The line that held an entry's missing parent: one that names it, or else the one just above the entry. */
	const culpritFor = (orphan: number, parentId: string): BadLine => {
		const line = lines[orphan] ?? 0;
		const above = bad.filter((lost) => lost.text !== undefined && lost.line < line);
		return (
			above.find(({ text }) => text?.includes(`"id":"${parentId}"`)) ??
			above.findLast((lost) => lost.line > (lines[orphan - 1] ?? 0)) ?? {
				line,
				cause: "its parent entry is not in the file",
			}
		);
	};

	const damage = new Map(bad.map(({ line, cause }) => [line, { line, cause, cutOff: sizeOf([]) }]));
	let top = climb(entries.length - 1).at(-1);
	if (top !== undefined && parentOf(top) !== undefined) {
		throw new Error(`the entry on line ${lines[top]} is its own ancestor`);
	}
	while (top !== undefined && parentOf(top) === undefined) {
		const parentId = entries[top]?.parentId;
		if (!parentId) break;
		const { line, cause } = culpritFor(top, parentId);
		// The lost entry's own parent is unknown. Outside a fork, it is the entry before it.
		let before = top - 1;
		while ((lines[before] ?? 0) > line) before--;
		const detached = climb(before);
		damage.set(line, { line, cause, cutOff: sizeOf(detached.flatMap((index) => entries[index] ?? [])) });
		top = detached.at(-1);
	}
	return [...damage.values()].sort((a, b) => a.line - b.line);
}

export function describeDamage({ line, cause, cutOff: { messages, tokens } }: Damage): string {
	const lost = `${messages} earlier message${messages === 1 ? "" : "s"} (about ${formatCount(tokens)} tokens)`;
	const effect =
		messages > 0
			? `It cuts off ${lost}, which Pi does not see either. Mend the line to get them back.`
			: "It cuts off no other history.";
	return `Line ${line} is damaged: ${cause}. ${effect}`;
}
