/**
 * What a new session takes over ahead of its checkpoint: the branch without its bulk. Plugins go on computing from it
 * as from any compacted history, and need no file of an earlier session.
 */
import type { CompactionEntry, SessionEntry } from "@earendil-works/pi-coding-agent";
import { isExtractive, sourceOf } from "../../../kit/extract/sources.ts";
import { isLookup, pathOf, RECALL_TOOL } from "../../../kit/tools/calls.ts";
import { checksOf } from "../../../kit/tools/command-outcome.ts";
import { editedPaths, PI_EDIT_TOOLS } from "../../../kit/tools/edits.ts";
import { mayAsk } from "../../../kit/user-words/answers.ts";
import { INHERITED_ENTRY, lineageOf } from "../../../session/checkpoints.ts";
import { type Item, itemsOf, SHELL_TOOLS } from "../../../session/items.ts";
import { type AgentMessage, historyOf, type SpanMessage, textOf } from "../../../session/messages.ts";
import { fieldsOf, isRecord, stringsIn } from "../../../text/fields.ts";
import { clip } from "../../../text/plain-text.ts";

type Branch = readonly SessionEntry[];

/** Ours that hold only for the context that the handoff leaves behind. */
const OF_OLD_CONTEXT = /^pi-compaction-(?:draft|responses|prune|redraw)/;
/** Of each end of a text. The lines that tell how a command ended fit in it. */
const END_CHARS = 700;
/** Whether a request is still open shows in the latest turns. */
const LATEST_TURNS = 5;
/** The fields of `details` that count in every checkpoint. Of any other, only the latest is read. */
const CUMULATIVE = ["log", "revision", "pipeline"];
const NOTHING = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
const NO_USAGE = { ...NOTHING, totalTokens: 0, cost: { ...NOTHING, total: 0 } };

function shortened<T>(value: T): T {
	if (typeof value === "string") return clip(value, END_CHARS, END_CHARS) as T;
	if (Array.isArray(value)) return value.map((inner) => shortened(inner)) as T;
	if (!isRecord(value)) return value;
	return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, shortened(inner)])) as T;
}

/** Pi's tools for files: the path says all that is read of them later. */
function isForFiles(name: string): boolean {
	return isLookup({ tool: { name, arguments: {} } }) || PI_EDIT_TOOLS.includes(name) || name === RECALL_TOOL;
}

/** Of results with one subject, only the latest counts. What another extension's tool did may count each time. */
function subjectOf(item: Item, cwd: string): unknown {
	const { name = "" } = item.tool ?? {};
	if (SHELL_TOOLS.includes(name)) return `$ ${checksOf(item, cwd).join("\n")}`;
	return isForFiles(name) ? `${name} ${item.failed} ${pathOf(item)}` : item;
}

/** A reply that calls tools is one turn with its results. Any other message is one by itself. */
function turnsOf(history: readonly SpanMessage[]): SpanMessage[][] {
	const turns: SpanMessage[][] = [];
	for (const one of history) {
		if (one.message.role === "toolResult") turns.at(-1)?.push(one);
		else turns.push([one]);
	}
	return turns;
}

/** `answered` has the ids of the calls whose results may be the user's words. `isOpen`: no final answer follows. */
function withoutBulk(message: AgentMessage, answered: Set<string>, isOpen: boolean): AgentMessage {
	if (message.role === "assistant") {
		const { role, api, provider, model, stopReason, timestamp } = message;
		const calls = message.content.filter((block) => block.type === "toolCall");
		for (const { id, name, arguments: args } of calls) if (mayAsk(name, args)) answered.add(id);
		const text = calls.length === 0 || calls.some(({ id }) => answered.has(id)) ? textOf(message) : "";
		const kept = calls.map(({ type, id, name, arguments: args }) => {
			const brief = shortened(isForFiles(name) && "path" in args ? { path: args.path } : args);
			// A patch names its files anywhere in its text.
			const files = (given: typeof args): string => editedPaths({ tool: { name, arguments: given } } as Item).join();
			return { type, id, name, arguments: answered.has(id) || files(brief) !== files(args) ? args : brief };
		});
		const content = [...(text ? [{ type: "text", text }] : []), ...kept];
		return { role, api, provider, model, stopReason, timestamp, content, usage: NO_USAGE } as AgentMessage;
	}
	if (!("content" in message)) return shortened(message);
	const whole = { ...message, content: [{ type: "text", text: textOf(message) }] } as AgentMessage;
	if (whole.role === "custom" && !isOpen) return shortened(whole);
	if (whole.role !== "toolResult" || answered.has(whole.toolCallId)) return whole;
	if (!isForFiles(whole.toolName)) return shortened(whole);
	return { ...whole, content: [], details: undefined };
}

/** The checkpoints with only what a later compaction reads of them. */
function checkpointsOf(branch: Branch): Map<SessionEntry, object> {
	const lineage = lineageOf(branch);
	// An extractive checkpoint quotes the last summary that a model wrote.
	const quoted = lineage.findLast((entry) => !isExtractive(sourceOf(entry)));
	const fieldsIn = (entry: CompactionEntry): string[] => Object.keys(fieldsOf(entry.details));
	const holders = new Map(lineage.flatMap((entry) => fieldsIn(entry).map((field) => [field, entry])));
	const all = branch.filter((entry) => entry.type === "compaction");
	return new Map(
		all.map((entry) => {
			const { type, firstKeptEntryId, tokensBefore, fromHook } = entry;
			const isRead = (field: string): boolean =>
				entry === quoted || CUMULATIVE.includes(field) || holders.get(field) === entry;
			const details = Object.fromEntries(Object.entries(fieldsOf(entry.details)).filter(([field]) => isRead(field)));
			if (isRecord(details.pipeline)) details.pipeline = { ...details.pipeline, trace: [], state: {} };
			const summary = entry === quoted ? entry.summary : "";
			return [entry, { type, summary, firstKeptEntryId, tokensBefore, fromHook, details }];
		}),
	);
}

/** Context edits are applied, and `!!` commands, reasoning and images are left out. Ids and times stay. */
export function inheritedEntries(branch: Branch, cwd: string): SessionEntry[] {
	const checkpoints = checkpointsOf(branch);
	const isState = (entry: SessionEntry): boolean =>
		entry.type === "model_change" || (entry.type === "custom" && !OF_OLD_CONTEXT.test(entry.customType));
	const records = [...branch.filter(isState), ...checkpoints.values()];
	// Whatever a record points to stays, such as a checkpoint's cut or a call that the user answered.
	const named = new Set([...stringsIn(records)].map(([, text]) => text));
	const turns = turnsOf(historyOf({ branch }));
	const subjects = turns.map((turn) =>
		itemsOf(turn).flatMap((item) => (item.kind === "result" ? [subjectOf(item, cwd)] : [])),
	);
	const latest = new Map(subjects.flatMap((own, at) => own.map((subject) => [subject, at])));
	const isLandmark = (at: number): boolean =>
		!subjects[at]?.length || !!turns[at]?.some(({ entryId }) => named.has(entryId));
	// The turn before a landmark tells whether the agent was at work then, and when a log's part ended.
	const kept = turns.filter(
		(_turn, at) =>
			at === 0 ||
			at >= turns.length - LATEST_TURNS ||
			isLandmark(at) ||
			isLandmark(at + 1) ||
			subjects[at]?.some((subject) => latest.get(subject) === at),
	);
	const said = kept.flat();
	const answeredAt = said.findLastIndex(({ message }) => message.role === "assistant" && message.stopReason === "stop");
	const messages = new Map(
		said.map(({ entryId, message }, at) => [entryId, withoutBulk(message, named, at > answeredAt)]),
	);

	return branch.flatMap((stored, at) => {
		if (isState(stored)) return stored;
		const { id, parentId, timestamp, type } = stored;
		const message = messages.get(id);
		const entry =
			message && type === "message" ? { type, message } : message ? { ...stored, ...message } : checkpoints.get(stored);
		// The first entry has the time at which the work began.
		if (!entry && !named.has(id) && at > 0) return [];
		return { type: "custom", customType: INHERITED_ENTRY, id, parentId, timestamp, data: { v: 1, entry } };
	});
}
