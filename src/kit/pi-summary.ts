/** Pi's own summarizer, with Pi's prompts and format, sending its requests through `run.complete`. */
import { createAssistantMessageEventStream, type SimpleStreamOptions } from "@earendil-works/pi-ai";
import { compact, type FileOperations } from "@earendil-works/pi-coding-agent";
import type { Draft } from "../pipeline/data.ts";
import type { Reply, Run } from "../pipeline/run.ts";
import { withoutComputedBlocks } from "../pipeline/written-text.ts";
import { refusesQuotedThinking, withoutRecalledThinking } from "../providers/quoted-thinking.ts";
import { piCompaction, splitAt } from "../session/cut.ts";
import { type AgentMessage, conversationOf, textOf } from "../session/messages.ts";
import { extensionsNote } from "./prompt/cut-quote.ts";
import { isLoop } from "./repetition.ts";
import { entriesKnownTo } from "./secrets/known.ts";
import { maskEach } from "./secrets/secrets.ts";
import type { Target } from "./summarizer.ts";

type Preparation = Parameters<typeof compact>[0];
type StreamFunction = NonNullable<Parameters<typeof compact>[7]>;

/** Where Pi cuts off a tool result. */
const PI_RESULT_CHARS = 2000;

/** @inline */
export interface PiSummaryOptions {
	/** Names the requests and the draft's source. `pi-summary` unless set. */
	readonly name?: string;
	/** `false` leaves out Pi's `<read-files>` and `<modified-files>`, in the text and in `details`. */
	readonly fileLists?: boolean;
	/** Masks long results before Pi cuts them. Unless set, that is done if the provider has not seen them all. */
	readonly masked?: boolean;
	readonly options?: SimpleStreamOptions;
	readonly timeoutMs?: number;
}

function startsTurn({ role }: AgentMessage): boolean {
	return role !== "assistant" && role !== "toolResult";
}

/** From the whole branch, because Pi inherits no lists from a compaction that an extension wrote. */
function fileOperations({ history }: Run, wanted: boolean): FileOperations {
	const calls = wanted ? history().filter(({ kind }) => kind === "call") : [];
	const pathsOf = (name: string): Set<string> => {
		const paths = calls.map(({ tool }) => tool?.name === name && tool.arguments.path);
		return new Set(paths.filter((path) => typeof path === "string").filter(Boolean));
	};
	return { read: pathsOf("read"), written: pathsOf("write"), edited: pathsOf("edit") };
}

/** Pi's cut can fall inside a secret, and the part that is left would pass the masking of the request. */
async function maskBeforeCut(messages: readonly AgentMessage[]): Promise<AgentMessage[]> {
	const long = messages.filter((message) => message.role === "toolResult" && textOf(message).length > PI_RESULT_CHARS);
	const texts = await maskEach(long.map(textOf));
	const masked = new Map(long.map((message, index) => [message, texts[index]]));
	return messages.map((message) => {
		const text = masked.get(message);
		return text === undefined ? message : ({ ...message, content: [{ type: "text", text }] } as AgentMessage);
	});
}

/** Older versions of Pi write thinking into their transcript. */
function withoutThinking(message: AgentMessage): AgentMessage {
	if (message.role !== "assistant") return withoutRecalledThinking(message);
	return { ...message, content: message.content.filter(({ type }) => type !== "thinking") };
}

/** Pi does not export its own preparation, and makes none for a compaction at a turn boundary. */
async function prepare(run: Run, { model }: Target, fileLists: boolean, masked: boolean): Promise<Preparation> {
	const { span, session } = run;
	const refuses = refusesQuotedThinking(model, run);
	const raw = span.messages.map(({ message }) => (refuses ? withoutThinking(message) : message));
	const messages = masked ? await maskBeforeCut(raw) : raw;
	const [firstKept] = conversationOf(splitAt(session.context, span.firstKeptEntryId).kept);
	const turnStart = firstKept && !startsTurn(firstKept.message) ? messages.findLastIndex(startsTurn) : -1;
	const historyEnd = turnStart < 0 ? messages.length : turnStart;
	return {
		firstKeptEntryId: span.firstKeptEntryId,
		messagesToSummarize: messages.slice(0, historyEnd),
		turnPrefixMessages: messages.slice(historyEnd),
		isSplitTurn: turnStart >= 0,
		tokensBefore: session.tokens,
		previousSummary: span.previous && withoutComputedBlocks(span.previous),
		fileOps: fileOperations(run, fileLists),
		settings: piCompaction(session),
	};
}

/** Summarizes `run.span` on `target`. Returns a validated draft, or nothing with the cause in `run.failures`. */
export async function piSummary(run: Run, target: Target, given: PiSummaryOptions = {}): Promise<Draft | undefined> {
	const { name = "pi-summary", fileLists = true, timeoutMs } = given;
	const { model, thinkingLevel } = target;
	const draftOf = (text: string): Draft => ({ text, source: name, format: "pi", raw: true });
	let last: Reply | undefined;
	const send: StreamFunction = async (_model, context, piOptions) => {
		const options = { sessionId: piOptions?.sessionId, ...given.options };
		last = await run.complete({ name, model, thinkingLevel, context, options, timeoutMs });
		// Pi would accept an answer that is empty or a loop.
		if (!last.response || !last.text || isLoop(last.text))
			throw new Error(last.failure?.message ?? "the summary is unusable");
		const stream = createAssistantMessageEventStream();
		stream.end(last.response);
		return stream;
	};
	const { instructions, summaryWords } = run.settings;
	const length = summaryWords && `Aim for about ${summaryWords} words.`;
	const wishes = [instructions, length, run.trigger.instructions, extensionsNote(run.span.messages, run).trim()];
	const focus = wishes.filter(Boolean).join("\n\n") || undefined;
	const known = entriesKnownTo(model, run);
	const preparation = await prepare(
		run,
		target,
		fileLists,
		given.masked ?? run.span.messages.some(({ entryId }) => !known.has(entryId)),
	);
	let result: Awaited<ReturnType<typeof compact>>;
	try {
		result = await compact(preparation, model, undefined, undefined, focus, run.signal, thinkingLevel, send);
	} catch (error) {
		run.signal.throwIfAborted();
		if (last?.failure) return undefined;
		// The model answered, but Pi cannot use the answer. `validate` names the defect and records it.
		const verdict = last && (await run.validate(draftOf(last.text), { response: last.response }));
		if (verdict?.problems.length) return undefined;
		throw error;
	}
	const { draft, problems } = await run.validate(draftOf(result.summary));
	if (problems.length > 0) return undefined;
	if (fileLists) run.record({ ...(result.details as object) });
	return draft;
}
