/** Answers of a likely size, with which a run is rehearsed for its cost. */

import type { Message } from "@earendil-works/pi-ai";
import { logIfAsked } from "../library/dry-run.ts";
import { textOf } from "../session/messages.ts";
import type { Label } from "./backend.ts";

/** 2,000 tokens in six sections, with no word twice, so that validation passes and no retry is counted. */
const SUMMARY = [1, 2, 3, 4, 5, 6]
	.map(
		(part) => `## ${part}. Section\n${Array.from({ length: 166 }, (_, word) => `say${part}${100 + word}`).join(" ")}`,
	)
	.join("\n\n");
const LOG = Array.from(
	{ length: 60 },
	(_, line) => `Event ${line}${"abcdefghijklm"[line % 13]} of this part, as it was logged.`,
).join("\n");

export function standIn({ row, purpose }: Label, messages: Message[]): string {
	const request = textOf(messages.at(-1) as Message);
	const each = (pattern: RegExp, line: (found: string) => string): string =>
		[...request.matchAll(pattern)].map(([found]) => line(found)).join("\n");
	if (purpose.startsWith("questions")) {
		const count = Number([...request.matchAll(/^Write (\d+) questions/gm)].at(-1)?.[1]);
		const question = { kind: "work", question: "Which file was changed, and why? ".repeat(3), answer: "That one." };
		return `${JSON.stringify(question)}\n`.repeat(count);
	}
	if (purpose === "answers 1") return each(/^\d+(?=\. )/gm, (number) => `${number}: recall {"query": "file error"}`);
	if (purpose.startsWith("answers")) return each(/^\d+(?=\. )/gm, (number) => `${number}: The one that ${row} names.`);
	return purpose === "grades"
		? each(/^\d+[a-z]+(?=:)/gm, (label) => `${label}: right`)
		: SUMMARY + logIfAsked(request, LOG);
}
