import type { RecordedRequest, Reply, ReplyFields } from "./types.ts";

/** The replies to one kind of request: queued ones first, then the standing one. */
export class Script {
	#queued: Reply[] = [];
	#standing: Reply;

	constructor(standing: Reply) {
		this.#standing = standing;
	}

	/** Each reply answers one request. A request that the provider refuses by itself uses none up. */
	queue(...replies: Reply[]): this {
		this.#queued.push(...replies);
		return this;
	}

	always(reply: Reply): this {
		this.#standing = reply;
		return this;
	}

	get remaining(): number {
		return this.#queued.length;
	}

	async next(request: RecordedRequest): Promise<ReplyFields> {
		let reply = this.#queued.shift() ?? this.#standing;
		while (typeof reply === "function") reply = await reply(request);
		return typeof reply === "string" ? { text: reply } : reply;
	}
}

export const callTool = (name: string, args = {}): ReplyFields => ({ toolCalls: [{ name, args }] });

/** Calls the `emit` tool, whose result has `chars` characters. */
export const emit = (chars: number, options: { text?: string; imageBytes?: number; fail?: boolean } = {}) =>
	callTool("emit", { chars, ...options });

export const httpError = (status: number, message?: string, code?: string): ReplyFields => ({
	error: { status, message, code },
});

/** A reply that waits: `await held.request` to know that it was asked for, `held.release()` to send it. */
export function hold(reply: Reply) {
	const asked = Promise.withResolvers<RecordedRequest>();
	const released = Promise.withResolvers<void>();
	const handler = async (request: RecordedRequest) => {
		asked.resolve(request);
		await released.promise;
		return reply;
	};
	return Object.assign(handler, { request: asked.promise, release: () => released.resolve() });
}

const SECTIONS = [
	["goal", "Goal", "Carry on with the task that the user set."],
	["progress", "Progress", "Some of the work is done."],
	["changes", "Code changes", "Some files were changed."],
	["errors", "Errors and fixes", "None were noted."],
	["decisions", "Decisions", "Nothing was decided."],
	["resume", "Resume anchor", "Look at the latest messages and go on."],
] as const;
const FILLER = "the work went ahead step by step without anything worth noting".split(" ");

type SummaryParts = { [Name in (typeof SECTIONS)[number][0]]?: string } & { words?: number };

/** Six valid sections that remember nothing but what is passed in, padded to `words` words. */
export function summaryText(parts: SummaryParts = {}): string {
	const render = (padding: string) =>
		SECTIONS.map(
			([name, title, body], index) =>
				`## ${index + 1}. ${title}\n${parts[name] ?? body}${name === "progress" ? padding : ""}`,
		).join("\n\n");
	const missing = Math.max(0, (parts.words ?? 0) - render("").split(/\s+/).length);
	return render(Array.from({ length: missing }, (_, index) => ` ${FILLER[index % FILLER.length]}`).join(""));
}

/** What follows the sections in a valid answer to the request. */
export function logIfAsked({ lastText }: RecordedRequest, log = "Routine work\nThe work went on."): string {
	return lastText.includes("between <log> and </log>") ? `\n\n<log>\n${log}\n</log>` : "";
}
