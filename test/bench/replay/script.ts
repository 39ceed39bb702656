/** Turns a session into what the replay says: prompts, the agent's turns and the tools' results. */
import { convertToLlm, SessionManager } from "@earendil-works/pi-coding-agent";
import { describeDamage } from "../../../src/library/damage.ts";
import { readSession } from "../../../src/library/read-session.ts";
import { textOf } from "../../bed/provider/wire.ts";
import { sum } from "../report.ts";

type Content = { type: string; text?: string }[];

export interface Turn {
	text: string;
	thinking?: string;
	calls: { name: string; args: object; result: Content; isError: boolean }[];
}

/** A message and the turns that answer it. Only the last turn calls no tool. */
export interface Exchange {
	from: "user" | "extension";
	content: Content;
	turns: Turn[];
}

const IMAGE_CHARS = 4800;
/** Ends a run that the user interrupted or steered, or that failed. */
const CLOSING_TURN: Turn = { text: "Stopping here.", calls: [] };

const blocksOf = (content): Content => (typeof content === "string" ? [{ type: "text", text: content }] : content);
const isOver = ({ turns }: Exchange) => turns.at(-1)?.calls.length === 0;

/** An extension's message or a `!` command, as the text that the model got. Nothing for a `!!` command. */
function noteOf(entry): Content | undefined {
	if (entry.type === "custom_message") return blocksOf(entry.content);
	if (!["bashExecution", "custom"].includes(entry.message?.role)) return undefined;
	return convertToLlm([entry.message]).map(({ content }) => blocksOf(content))[0];
}

export function scriptOf(branch): Exchange[] {
	const script: Exchange[] = [];
	let open: { turn: Turn; calls: { id: string; name: string; arguments: object }[] } | undefined;
	for (const entry of branch) {
		const { message } = entry;
		const note = noteOf(entry);
		if (note) script.push({ from: "extension", content: note, turns: [] });
		else if (message?.role === "user") script.push({ from: "user", content: blocksOf(message.content), turns: [] });
		else if (message?.role === "toolResult") {
			const call = open?.calls.find(({ id }) => id === message.toolCallId);
			const outcome = { result: blocksOf(message.content), isError: !!message.isError };
			if (call) open.turn.calls.push({ name: call.name, args: call.arguments, ...outcome });
		} else if (message?.role === "assistant" && !["error", "aborted"].includes(message.stopReason)) {
			if (script.length === 0 || isOver(script.at(-1))) {
				script.push({ from: "extension", content: blocksOf("Go on."), turns: [] });
			}
			const blocks = blocksOf(message.content);
			const of = (type: string) => blocks.filter((block) => block.type === type);
			const thinking = of("thinking").map((block) => block.thinking);
			const turn = { text: textOf(of("text")), thinking: thinking.join("\n") || undefined, calls: [] };
			open = { turn, calls: of("toolCall") };
			script.at(-1).turns.push(turn);
		}
	}
	const isUnfinished = (exchange: Exchange) => !isOver(exchange) && (exchange.from === "user" || exchange.turns[0]);
	for (const exchange of script.filter(isUnfinished)) exchange.turns.push(CLOSING_TURN);
	return script;
}

/** The current branch of a session file, which is only read. */
export async function readScript(file: string, onDamage = (_text: string) => {}): Promise<Exchange[]> {
	const { header, entries, damage } = await readSession(file);
	for (const line of damage) onDamage(describeDamage(line));
	const script = scriptOf(SessionManager.inMemory(undefined, undefined, [header, ...entries]).getBranch());
	if (!script.some(({ turns }) => turns.length > 0)) throw new Error(`${file} holds no conversation to replay.`);
	return script;
}

function tokensOf({ content, turns }: Exchange): number {
	const charsOf = (blocks: Content) => sum(blocks.map(({ text }) => text?.length ?? IMAGE_CHARS));
	const calls = turns.flatMap((turn) => turn.calls);
	const spoken = sum(turns.map(({ text, thinking = "" }) => text.length + thinking.length));
	const tools = sum(calls.map(({ args, result }) => JSON.stringify(args).length + charsOf(result)));
	return (charsOf(content) + spoken + tools) / 4;
}

/** Every tool result is marked, and its words are rotated, so that it cannot be deduplicated. The user types nothing new. */
function varied(exchange: Exchange, pass: number): Exchange {
	const rotate = (letter: string) => String.fromCharCode(103 + ((letter.charCodeAt(0) - 103 + pass) % 20));
	const vary = (content: Content, change: (text: string) => string) =>
		content.map((block) => (block.text ? { ...block, text: `${change(block.text)}\n(pass ${pass + 1})` } : block));
	const turns = exchange.turns.map((turn) => ({
		...turn,
		calls: turn.calls.map((call) => ({ ...call, result: vary(call.result, (text) => text.replace(/[g-z]/g, rotate)) })),
	}));
	return { ...exchange, turns };
}

/** The whole script, followed by as much of its variations as it takes to reach `tokens`. */
export function lengthen(script: Exchange[], tokens: number): Exchange[] {
	const longer = [...script];
	for (let size = sum(script.map(tokensOf)); size < tokens; size += tokensOf(longer.at(-1))) {
		longer.push(varied(script[longer.length % script.length], Math.floor(longer.length / script.length)));
	}
	return longer;
}
