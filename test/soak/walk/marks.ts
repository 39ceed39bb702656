/** Each text of a walk holds a mark of its own, by which a check knows where it came from. */
import { httpError, summaryText } from "../../bed/standalone.ts";

/** A user's message, an agent's reply, a summary, text typed in `edit`, and a pin. */
export type MarkKind = "U" | "A" | "S" | "E" | "P";

export function marksIn(value: unknown, kinds: string): string[] {
	const text = typeof value === "string" ? value : JSON.stringify(value);
	return [...new Set(text.match(new RegExp(`(?<=~)[${kinds}]\\d+(?=~)`, "g")))];
}

/** A summary's mark is a URL, so that the protection of identifiers carries it too. */
export const written = (mark: string) => (mark[0] === "S" ? `https://walk.example/~${mark}~/x` : `~${mark}~`);

const kept = (marks: string[]) => `KEPT ${marks.map(written).join(" ")} END`;
const keptIn = (text: string) => marksIn(text.match(/KEPT [^\n]*? END/g) ?? [], "UASE");
const FAULTS = [httpError(500), httpError(429, "Slow down"), { drop: true }, "I cannot write that."];

/** Scripts models that forget no mark and invent none, so that whatever goes missing or turns up is the extension's doing. */
export class FaithfulModels {
	/** How many of the next summary requests fail. */
	faults = 0;
	/** The marks of summaries that stand in some log. */
	readonly logged = new Set<string>();
	#count = 0;

	constructor(provider) {
		provider.summary.always((request) => this.#summary(request));
		provider.state.always((request) => this.#state(request));
	}

	mark(kind: MarkKind): string {
		return written(`${kind}${++this.#count}`);
	}

	#summary({ kind, text, lastText }) {
		// Pi's own summarizer would store a refusal.
		if (this.faults > 0) return FAULTS[--this.faults % (kind === "summary" ? 4 : 3)];
		const [seen, own] = [marksIn(text, "UASE"), this.mark("S")];
		if (kind === "pi-summary") return `## Goal\n${kept(seen)} ${own}`;
		if (!lastText.includes("</log>")) return summaryText({ progress: `${kept(seen)} ${own}` });
		// What is new goes into the log alone, so it is lost if that is.
		const earlier = keptIn(text);
		const fresh = seen.filter((mark) => !earlier.includes(mark)).map(written);
		for (const mark of marksIn([...fresh, own], "SE")) this.logged.add(mark);
		return `${summaryText({ progress: `${kept(earlier)} ${own}` })}\n\n<log>\nThe work so far\n${[...fresh, own].join(" ")}\n</log>`;
	}

	#state({ text, lastText }) {
		const fresh = marksIn(text, "UA").filter((mark) => !keptIn(lastText).includes(mark));
		const edits = [];
		while (fresh.length > 0) edits.push({ op: "add", kind: "fact", text: kept(fresh.splice(0, 30)) });
		return JSON.stringify({ edits });
	}
}
