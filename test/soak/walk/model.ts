/** What should be true, worked out from what the walk did and from Pi's tree. It reads none of the extension's formats. */
import { marksIn } from "./marks.ts";

/** Something that the user did. It counts on each branch that holds its entry. */
export type Act =
	| { kind: "pin"; mark: string }
	| { kind: "unpin"; marks: string[] }
	| { kind: "undo" | "redo" }
	| { kind: "edit"; removed?: string; reworded?: string[]; isInHiddenLog?: boolean };

/** The marks of summaries and edits that a checkpoint may hold. */
interface Checkpoint {
	marks: string[];
	base: string[];
	/** Those on the lines that the user changed. Such a line is theirs, and outlives a redo. */
	typed: string[];
}

export class Model {
	isEnabled = true;
	/** `extractive` keeps only some of the agent's replies. */
	keepsReplies = true;
	/** A checkpoint was written with too little room for its logs. */
	wasCramped = false;
	branch = [];
	readonly #acts = new Map<string, Act>();
	/** The entry in which each such mark was first stored. */
	readonly #origins = new Map<string, string>();

	/** By the id of the checkpoint that began a new session: the branch that it stands for. */
	readonly #handoffs = new Map();

	handedOff(branch, checkpoint: { id: string }): void {
		this.#handoffs.set(
			checkpoint.id,
			branch.map((entry) => ({ ...entry, isEarlier: true })),
		);
	}

	did(act: Act, entry: { id: string }): void {
		this.#acts.set(entry.id, act);
	}

	follow({ entries, leafId }): void {
		const byId = new Map(entries.map((entry) => [entry.id, entry]));
		this.branch = [];
		for (let entry = byId.get(leafId); entry; entry = byId.get(entry.parentId)) this.branch.unshift(entry);
		const first = this.branch.findLastIndex(({ id }) => this.#handoffs.has(id));
		if (first >= 0) this.branch.splice(0, first, ...this.#handoffs.get(this.branch[first].id));
		for (const { id, summary = "" } of entries) {
			for (const mark of marksIn(summary, "SE")) if (!this.#origins.has(mark)) this.#origins.set(mark, id);
		}
	}

	/** A checkpoint that goes round Pi is in a request before it is stored. */
	wasStored(mark: string): boolean {
		return this.#origins.has(mark);
	}

	get pins(): string[] {
		let pins: string[] = [];
		for (const { id } of this.branch) {
			const act = this.#acts.get(id);
			if (act?.kind === "pin") pins.push(act.mark);
			if (act?.kind === "unpin") pins = pins.filter((mark) => !act.marks.includes(mark));
		}
		return pins;
	}

	/** The one in force. */
	get checkpoint(): Checkpoint | undefined {
		const stack: Checkpoint[] = [];
		for (const { id, summary } of this.branch.filter(({ type }) => type === "compaction")) {
			const act = this.#acts.get(id);
			const { marks = [], base = [], typed = [] } = stack.at(-1) ?? {};
			const own = marksIn(summary, "SE").filter((mark) => this.#origins.get(mark) === id);
			const stays = (mark: string) => act?.kind !== "edit" || mark !== act.removed || act.isInHiddenLog;
			if (act?.kind === "undo") stack.pop();
			else if (act?.kind === "redo") stack.push({ marks: [...base, ...typed, ...own], base, typed });
			else if (act?.kind === "edit") {
				const theirs = [...typed, ...(act.reworded ?? []), ...own].filter(stays);
				stack.push({ marks: [...marks.filter(stays), ...own], base, typed: theirs });
			} else stack.push({ marks: [...marks, ...own], base: marks, typed: [] });
		}
		return stack.at(-1);
	}

	/** The marks of the messages that Pi would send if nothing were compacted. */
	get said(): string[] {
		const removed = new Set(this.branch.map(({ targetId, type }) => type === "context_edit" && targetId));
		const messages = this.branch.flatMap(({ id, message }) => (removed.has(id) ? [] : (message ?? [])));
		return marksIn(
			messages.filter(({ role, stopReason }) => role === "user" || stopReason === "stop"),
			"UA",
		);
	}

	/** What the user chose to bring along from other branches. */
	get broughtAlong(): string[] {
		return marksIn(
			this.branch.map(({ type, summary }) => type === "branch_summary" && summary),
			"UASEP",
		);
	}
}
