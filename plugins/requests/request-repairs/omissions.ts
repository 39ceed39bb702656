/** The parts of a conversation that a provider may be refusing, and how a request does without each. */
import { type AgentMessage, clip } from "../../../src/index.ts";
import { brokeOff, replaceImages } from "../../../src/kit/index.ts";
import { withTexts } from "./repairs.ts";

const OUR_TYPE = /^(?:pi|smart)-compaction/;
const RECORD = /^<recorded id=("(?!pins")[\w.-]*")>.*?^<\/recorded>/gms;
const END_CHARS = 500;

function note(what: string): string {
	return `[${what} was left out, because the provider refused the request with it.]`;
}

function withoutThinking(message: AgentMessage): AgentMessage {
	if (message.role !== "assistant") return message;
	if (!message.content.some((block) => block.type === "thinking" || "thoughtSignature" in block)) return message;
	const content = message.content.filter(({ type }) => type !== "thinking");
	// Other APIs tie calls and text to the reasoning. Pi cuts those ties for a reply of another model.
	return { ...message, content, ...(message.api !== "anthropic-messages" && { model: "earlier" }) };
}

function withoutOutput(message: AgentMessage): AgentMessage {
	const isOutput = message.role !== "user" && message.role !== "assistant";
	return isOutput ? withTexts(message, () => note("This output")) : message;
}

function withoutReply(message: AgentMessage): AgentMessage | undefined {
	if (message.role === "toolResult") return undefined;
	if (message.role !== "assistant" || brokeOff(message)) return message;
	const content = `${note("A reply of yours")} Any tool calls in it were run.`;
	return {
		role: "custom",
		customType: "pi-compaction-left-out",
		content,
		display: false,
		timestamp: message.timestamp,
	};
}

/** A record can quote a file or a command that no request has held. The pins stay. */
function withoutRecords(message: AgentMessage): AgentMessage {
	if (message.role !== "compactionSummary") return message;
	return { ...message, summary: message.summary.replace(RECORD, note("The record $1")) };
}

/** By the words that the user is told. They are stored too. */
const PARTS = {
	images: (message) => replaceImages(message, note("An image"), () => true),
	"the middle of long messages": (message) => withTexts(message, (text) => clip(text, END_CHARS, END_CHARS)),
	thinking: withoutThinking,
	"tool output": withoutOutput,
	"unanswered prompts": (message): AgentMessage | undefined => (message.role === "user" ? undefined : message),
	"the last reply": withoutReply,
	"the checkpoint's records": withoutRecords,
} satisfies Record<string, (message: AgentMessage) => AgentMessage | undefined>;

export const BULK = "the middle of long messages";

/** One part of the messages from one time up to another. */
export interface Omission {
	readonly what: keyof typeof PARTS;
	readonly from: number;
	readonly to: number;
}

/** Our own messages, such as pins, always stay. */
function isSpared(message: AgentMessage, { from, to }: Omission): boolean {
	return (
		message.timestamp < from ||
		message.timestamp > to ||
		(message.role === "custom" && OUR_TYPE.test(message.customType))
	);
}

export function without(omissions: readonly Omission[], messages: readonly AgentMessage[]): readonly AgentMessage[] {
	return omissions.reduce(
		(left, omission) => left.flatMap((one) => (isSpared(one, omission) ? one : (PARTS[omission.what]?.(one) ?? []))),
		messages,
	);
}

/**
 * What to try a refused request without, in order. Older parts come first: if the cause is the size, leaving out the
 * newest would also help, and the agent would never see a result again.
 */
export function suspectsIn(messages: readonly AgentMessage[]): Omission[][] {
	const reply = messages.findLast((one) => one.role === "assistant" && !brokeOff(one))?.timestamp ?? 0;
	const prompt = messages.findLast(({ role }) => role === "user")?.timestamp ?? 0;
	const compactedAt = messages.find(({ role }) => role === "compactionSummary")?.timestamp ?? 0;
	const to = messages.reduce((latest, { timestamp }) => Math.max(latest, timestamp), 0);
	const [older, newer, all] = [
		{ from: 0, to: reply },
		{ from: reply + 1, to },
		{ from: 0, to },
	];
	const images: Omission = { what: "images", ...all };
	const thinking: Omission = { what: "thinking", ...older };
	const output: Omission = { what: "tool output", ...newer };
	const prompts: Omission = { what: "unanswered prompts", ...newer, to: prompt - 1 };
	return [
		[{ ...images, ...older }],
		[{ ...images, ...newer }],
		[images],
		[{ what: BULK, ...older }],
		[thinking],
		[output],
		[prompts],
		[{ what: "the last reply", from: reply, to }],
		[{ what: "the checkpoint's records", from: compactedAt, to: compactedAt }],
		[{ ...images, ...newer }, output, prompts],
	];
}
