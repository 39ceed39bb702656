/** The benchmark's scripts: read from a file, and lengthened. */
import { SessionManager } from "@earendil-works/pi-coding-agent";
import { type Content, type Exchange, scriptOf, tokensOf } from "../../../src/eval/script.ts";
import { describeDamage } from "../../../src/library/damage.ts";
import { readSession } from "../../../src/library/read-session.ts";
import { sum } from "../report.ts";

/** The current branch of a session file, which is only read. */
export async function readScript(file: string, onDamage = (_text: string) => {}): Promise<Exchange[]> {
	const { header, entries, damage } = await readSession(file);
	for (const line of damage) onDamage(describeDamage(line));
	const script = scriptOf(SessionManager.inMemory(undefined, undefined, [header, ...entries]).getBranch());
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
