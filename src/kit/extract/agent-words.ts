/** Finds plans and reasons in what the agent said, by the words that usually introduce them. */
import { scanLines } from "../../text/markdown.ts";
import { shortLine } from "../../text/plain-text.ts";

const LIST_ITEM = /^ {0,3}(?:\d{1,2}[.)]|[-*]|#{1,4} \d{1,2}[.)]) /;
const PLAN =
	/\b(?:plan|next(?! tick)|steps|to-?do|remaining|recommend|I['’]ll|I will|need to|let me(?! know)|pasos|siguientes?|étapes|Schritte|passos|plano)\b|план|шаги|计划|步骤|下一步|計画|手順|계획|단계/i;
const REASON =
	/\b(?:because|root cause|the (?:real |actual )?(?:issue|problem|bug|cause) (?:is|was)|decided|chose|turns out|ruled out|suspect|porque|la causa|parce que|weil)\b|потому что|причина|因为|原因|때문에|원인/i;
const REASONS_PER_MESSAGE = 2;

function proseOf(text: string): string[] {
	return scanLines(text).lines.flatMap((line) => (line.fenced || !line.text.trim() ? [] : line.text));
}

/** True if a list follows a line that announces a plan, or if a list has open check boxes. */
export function hasPlan(text: string): boolean {
	const lines = proseOf(text);
	const announces = (line: string, index: number): boolean =>
		!LIST_ITEM.test(line) && PLAN.test(line) && LIST_ITEM.test(lines[index + 1] ?? "");
	return lines.some((line, index) => announces(line, index) || /^\s*[-*] \[ \]/.test(line));
}

export function reasonsIn(text: string): string[] {
	return proseOf(text)
		.flatMap((line) => line.split(/(?<=[.!?] |[。！？])/))
		.filter((sentence) => sentence.length > 30 && REASON.test(sentence) && !sentence.trimEnd().endsWith(":"))
		.slice(0, REASONS_PER_MESSAGE)
		.map((sentence) => shortLine(sentence, 240));
}
