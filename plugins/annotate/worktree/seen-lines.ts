/** Which lines the conversation has shown. Sending one of those again can leak nothing. */
import { type AgentMessage, historyOf, type SessionView, textOf } from "../../../src/index.ts";
import { stringsIn } from "../../../src/kit/index.ts";

/** Not a result's `details` or nested calls, which no model is sent. */
function* shownTexts(message: AgentMessage): Generator<string> {
	yield textOf(message);
	if (message.role === "bashExecution") yield message.command;
	for (const block of message.role === "assistant" ? message.content : []) {
		if (block.type === "toolCall") for (const [, text] of stringsIn(block.arguments)) yield text;
	}
}

/** Those of the trimmed `lines` that stood as a whole line, or as a line of a diff, in a message of the branch. */
export function seenAmong(lines: ReadonlySet<string>, session: Pick<SessionView, "branch">): Set<string> {
	const seen = new Set<string>();
	// Most lines differ in length from all that are wanted, which is cheaper to learn than their hash.
	const lengths = new Set([...lines].map(({ length }) => length));
	const note = (line: string): void => {
		if (lengths.has(line.length) && lines.has(line)) seen.add(line);
	};
	for (const { message } of lines.size > 0 ? historyOf(session).reverse() : []) {
		if (seen.size === lines.size) break;
		for (const text of shownTexts(message)) {
			for (const whole of text.split("\n")) {
				const line = whole.trim();
				note(line);
				if (line[0] === "+" || line[0] === "-") note(line.slice(1).trimStart());
			}
		}
	}
	return seen;
}
