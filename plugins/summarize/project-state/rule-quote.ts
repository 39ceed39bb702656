/** How much of a message is quoted as a rule: what the user typed, without what they pasted. */
import { excerptOf, type Piece, piecesOf, WORTH } from "../../shared/user-words/message-excerpt.ts";
import { ruleCue } from "../../shared/user-words/rule-cues.ts";
import { passagesOf } from "../../shared/user-words/typed-text.ts";
import {
	gapNote,
	LONG_MESSAGE_CHARS,
	type Quote,
	type UserMessage,
	whole,
} from "../../shared/user-words/user-ledger.ts";

/** A stack frame, or a line that starts with a time or a log level. */
const LOG_LINE =
	/^(?:[ \t]{1,16}(?:at |File ")|\[?(?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d|\[?(?:TRACE|DEBUG|INFO|WARN|ERROR)\b)/;
const LEAST_LOG_LINES = 3;

/** A trace is often too short to be known as a paste by its size. A sentence in it that is worded as a rule stays. */
function withoutTraces(pieces: readonly Piece[]): Piece[] {
	const logLines = pieces.map(({ text }) => text.split("\n").filter((line) => LOG_LINE.test(line)).length);
	if (logLines.reduce((sum, count) => sum + count, 0) < LEAST_LOG_LINES) return [...pieces];
	return pieces.map((piece, index) =>
		logLines[index] && piece.worth === WORTH.typed ? { ...piece, worth: WORTH.pasted } : piece,
	);
}

/** In about `size` characters. A short paste that is worded like a rule may be the rule itself, and stays. */
export function ruleQuote(message: UserMessage, size: number): Quote {
	const { text } = message;
	const pastes =
		text.length <= Math.min(size, LONG_MESSAGE_CHARS) ? passagesOf(text).filter(({ pasted }) => pasted) : [];
	if (pastes.length > 0 && pastes.every((paste) => ruleCue(paste.text))) return whole(message);
	const excerpt = excerptOf(message, withoutTraces(piecesOf(text)), WORTH.typed, size);
	return excerpt.text ? excerpt : { message, text: gapNote(message, text.length, "pasted") };
}
