/** The benchmark's scripts: read from a file with its pauses, lengthened and clipped. */
import { type SessionEntry, SessionManager } from "@earendil-works/pi-coding-agent";
import { type Content, type Exchange, scriptOf, type Turn, tokensOf } from "../../../src/eval/script.ts";
import { describeDamage } from "../../../src/library/damage.ts";
import { readSession } from "../../../src/library/read-session.ts";
import { historyOf, textOf } from "../../../src/session/messages.ts";
import { sum } from "../report.ts";

/** `afterMs` is the recorded time from the previous request to this turn's. */
export type TimedTurn = Turn & { afterMs?: number };

export function timedScriptOf(branch: readonly SessionEntry[]): Exchange[] {
	const replies = historyOf({ branch })
		.map(({ message }) => message)
		.filter((message) => message.role === "assistant" && !["error", "aborted"].includes(message.stopReason));
	let index = 0;
	const timed = (turn: Turn): TimedTurn => {
		const [previous, reply] = [replies[index - 1], replies[index]];
		// The script closes an interrupted run with a turn of its own.
		if (!reply || textOf(reply) !== turn.text) return turn;
		index++;
		return { ...turn, afterMs: Math.max(0, reply.timestamp - previous?.timestamp) || 0 };
	};
	return scriptOf(branch).map((exchange) => ({ ...exchange, turns: exchange.turns.map(timed) }));
}

/** The current branch of a session file, which is only read. */
export async function readScript(file: string, onDamage = (_text: string) => {}): Promise<Exchange[]> {
	const { header, entries, damage } = await readSession(file);
	for (const line of damage) onDamage(describeDamage(line));
	const script = timedScriptOf(SessionManager.inMemory(undefined, undefined, [header, ...entries]).getBranch());
	if (!script.some(({ turns }) => turns.length > 0)) throw new Error(`${file} holds no conversation to replay.`);
	return script;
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

/** Paths, names and block types stay whole. */
const UNCLIPPED_CHARS = 200;

/** Cuts each prompt, and each turn with its results, to about `tokens`, as an agent must on a small window. */
export function clip(script: Exchange[], tokens: number): Exchange[] {
	const cut = <Part>(part: Part, size: number): Part => {
		const clipped = (key: string, value: unknown) =>
			typeof value === "string" && key !== "data"
				? value.slice(0, Math.max(UNCLIPPED_CHARS, (value.length * tokens) / size))
				: value;
		return size > tokens ? JSON.parse(JSON.stringify(part, clipped)) : part;
	};
	return script.map(({ turns, ...prompt }) => ({
		...cut(prompt, tokensOf({ ...prompt, turns: [] })),
		turns: turns.map((turn) => cut(turn, tokensOf({ ...prompt, content: [], turns: [turn] }))),
	}));
}
