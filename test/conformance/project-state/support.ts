import { type BedOptions, createBed } from "../../bed/index.ts";

export const RULE = "Never push or deploy without my say-so.";
export const ENTRY_TYPE = "pi-compaction-state";
export const PI_SUMMARY = "Summarized by Pi.";

interface Options extends BedOptions {
	/** A config's `plugins`, laid over `base`. */
	plugins?: object;
	base?: string;
}

/** A bed in which a compaction keeps exactly the last turn, if that is a `padded` one. */
export function stateBed({ plugins, base = "project-state", ...options }: Options = {}) {
	return createBed({
		...options,
		smartCompaction: { preset: base, ...(options.smartCompaction as object) },
		settings: { compaction: { keepRecentTokens: 500 }, ...options.settings },
		agentFiles: plugins ? { ".pi-compactionrc.json": { plugins } } : {},
	});
}

export const padded = (text: string) => `${text} ${"and so on ".repeat(220)}`.trim();

export const edits = (...list: object[]) => JSON.stringify({ edits: list });
export const add = (kind: string, text: string) => ({ op: "add", kind, text });
export const keep = (...ids: string[]) => `<keep-user-messages>${ids.join(", ")}</keep-user-messages>`;

/** The id under which a request offers the message that starts with `start`, as a model would read it. */
export function offeredId(request, start: string): string | undefined {
	const offers = [...request.lastText.matchAll(/^\[[\d :-]+ · (\w+) · \w+\]\s(?:`{3,}\n)?(.*)/gm)];
	return offers.findLast(([, , text]) => text.startsWith(start))?.[1];
}

export const ruleFor = (request, start: string) => ({ op: "add", kind: "rule", message: offeredId(request, start) });

/** A model that records the rule, and something of the work. */
export const recordsRule = (request) => edits(ruleFor(request, RULE), add("work", "Port the parser."));

export const stored = async (pi) =>
	(await pi.entries()).filter((entry) => entry.customType === ENTRY_TYPE).map((entry) => entry.data);

/** Waits until no update is under way, and gives the state's line of the status. Needs a UI. */
export async function settled(pi): Promise<string> {
	for (;;) {
		// An update starts from a timer without delay, which fires before this one.
		await new Promise((resolve) => setTimeout(resolve, 5));
		const line = /Project state:.*/.exec(await pi.command("/smart-compaction"))?.[0];
		if (!line) throw new Error("The status has no line for the project state.");
		if (!line.includes("updating now")) return line;
	}
}

/** Prompts, and waits for the update that follows. */
export async function turn(pi, text: string) {
	await pi.prompt(text);
	return settled(pi);
}

/** Compacts all but one more turn, and gives the compaction entry. */
export async function compact(pi, focus?: string) {
	await turn(pi, padded(`Turn ${(await pi.entries()).length}.`));
	await pi.compact(focus);
	return (await pi.compactions()).at(-1);
}

/** The body of a computed section, or nothing. */
export function section({ summary, details }, id: string): string | undefined {
	const at = details.layout.sections.find((each) => each.id === id)?.at;
	return at && summary.slice(...at);
}

export const kinds = (bed) => bed.provider.requests.map(({ kind }) => kind).filter((kind) => kind !== "agent");

/** A session whose model gives no readable edits until it is told otherwise. */
export async function started(options: Options = {}, session?: (bed) => unknown) {
	const bed = await stateBed(options);
	return { bed, pi: await bed.sdk({ ui: true, session: session?.(bed) as never }) };
}

/** A session whose state holds `RULE` and one item of work, and whose model then sees no more changes. */
export async function withRule(options: Options = {}, session?: (bed) => unknown) {
	const { bed, pi } = await started(options, session);
	bed.provider.state.queue(recordsRule);
	bed.provider.state.always(edits());
	await turn(pi, RULE);
	return { bed, pi, ruleId: offeredId(bed.provider.lastRequest("state"), RULE) };
}
