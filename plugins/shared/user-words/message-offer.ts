/** Shows a model the user's messages by id, so that it can choose among them without rewriting any. */
import type { Run } from "../../../src/index.ts";
import { maskEach } from "../secrets.ts";
import { excerptOf, piecesOf, WORTH } from "./message-excerpt.ts";
import { ruleCue } from "./rule-cues.ts";
import { fitLedger, type Ledger, type Quote, startOf, type UserMessage, whole } from "./user-ledger.ts";

const BUDGET_SHARE = 0.04;
const BUDGET_CEILING = 24_000;
const OFFERED_CHARS = 600;

/** For `fitLedger`: what is worded like a rule gives way last. */
export function ruleLikeness({ text }: Quote): number {
	const cue = ruleCue(text);
	return cue ? 1 + Number(cue.standing) : 0;
}

/** The message if it fits `size` characters; otherwise its weightiest sentences, wherever they stand. */
export function gistOf(message: UserMessage, size: number, least: number = WORTH.typed): Quote {
	if (message.text.length <= size) return whole(message);
	const excerpt = excerptOf(message, piecesOf(message.text), least, size);
	return excerpt.text ? excerpt : startOf(whole(message), size);
}

/** As many as fit. They are masked here, since a `request` tap that adds them may run after the `masking` plugin. */
export async function offerMessages(messages: readonly UserMessage[], run: Pick<Run, "room">): Promise<Ledger> {
	const texts = await maskEach(messages.map(({ text }) => text));
	const budget = run.room(BUDGET_SHARE, BUDGET_CEILING);
	const size = Math.min(OFFERED_CHARS, budget / 4);
	const quotes = messages.map((message, index) => gistOf({ ...message, text: texts[index] ?? "" }, size));
	return fitLedger(quotes, budget, ruleLikeness);
}
