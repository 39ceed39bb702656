/** What a damaged line costs. Each entry names its parent, so losing one detaches all that came before it. */
import { type SessionEntry, sessionEntryToContextMessages } from "@earendil-works/pi-coding-agent";
import { formatCount } from "../format.ts";
import { estimatedTokens } from "../session/size.ts";

/** A line of a session file that cannot be read, or whose parent entry is missing. */
export interface Damage {
	/** Counted from 1, blank lines included. */
	readonly line: number;
	readonly cause: string;
	/** The readable history that this line separates from the current branch, back to the next such line. */
	readonly cutOff: { readonly messages: number; readonly tokens: number };
}

function sizeOf(entries: readonly SessionEntry[]): Damage["cutOff"] {
	const messages = entries.flatMap(sessionEntryToContextMessages);
	return { messages: messages.length, tokens: estimatedTokens(messages) };
}

/** `lines` has the line number of each entry. Throws if the entries form a loop, on which Pi would hang. */
export function traceDamage(
	entries: readonly SessionEntry[],
	lines: readonly number[],
	unreadable: readonly Omit<Damage, "cutOff">[],
): Damage[] {
	const indexOf = new Map<string | null, number>(entries.map(({ id }, index) => [id, index]));
	const damage = new Map(unreadable.map((lost) => [lost.line, { ...lost, cutOff: sizeOf([]) }]));
	const visited = new Set<number>();
	/** The entries from one index back to a root or a gap, and the index of the oldest. */
	const climb = (from: number): { chain: SessionEntry[]; top: number } => {
		const chain: SessionEntry[] = [];
		let top = from;
		for (let at: number | undefined = from; at !== undefined && !visited.has(at); ) {
			const entry = entries[at] as SessionEntry;
			visited.add(at);
			chain.push(entry);
			top = at;
			at = indexOf.get(entry.parentId);
		}
		return { chain, top };
	};
	if (entries.length === 0) return [...damage.values()];

	let { top } = climb(entries.length - 1);
	if (indexOf.has(entries[top]?.parentId ?? null))
		throw new Error(`the entry on line ${lines[top]} is its own ancestor`);
	while (entries[top]?.parentId && !indexOf.has(entries[top]?.parentId ?? null)) {
		const orphan = lines[top] as number;
		const culprit = unreadable.findLast(({ line }) => line < orphan) ?? {
			line: orphan,
			cause: "its parent entry is not in the file",
		};
		// The lost entry's own parent is unknown. Outside a fork, it is the entry before it.
		let before = top - 1;
		while ((lines[before] ?? 0) > culprit.line) before--;
		const earlier = before < 0 ? { chain: [], top: before } : climb(before);
		damage.set(culprit.line, { ...culprit, cutOff: sizeOf(earlier.chain) });
		if (earlier.chain.length === 0) break;
		top = earlier.top;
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
