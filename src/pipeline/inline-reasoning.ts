/** A server that does not know a model's format for reasoning or tool calls passes it on as part of the answer. */
import type { AssistantMessage } from "@earendil-works/pi-ai";
import { scanLines } from "../text/markdown.ts";
import { withoutToolMarkup } from "./tool-markup.ts";

const NAME = String.raw`(?:\w{1,12}:)?(?:think(?:ing)?|thoughts?|reasoning|reflection|analysis|scratch_?pad)`;
const OPENING = String.raw`[<[◁]${NAME}[>\]▷]`;
const CLOSING = String.raw`[<[◁]/${NAME}[>\]▷]`;
const OPENS = new RegExp(`^${OPENING}(?!\\()`, "i");
const CLOSES_LINE = new RegExp(`${CLOSING}[ \\t]{0,8}$`, "i");
const CLOSES_BEFORE_MORE = new RegExp(`(${CLOSING})(?=#|${OPENING})`, "gi");
const FOLLOWS_LAST_SENTENCE = new RegExp(`(?<=[.!?。]) ?${OPENING}[^<[◁]*${CLOSING}$`, "i");
const NEVER_CLOSED = new RegExp(`^${OPENING}(?![ (])`, "i");
const HEADING = /^#{1,6} /;
const ONLY_CLOSES = new RegExp(`^${CLOSING}[ \\t]{0,8}$`, "i");

/** Reasoning may mention its own closing tag, so one that ends a line goes first. Unclosed, it is all reasoning. */
function afterOpeningBlock(text: string, opening: string): string {
	const closing = `${opening[0]}/${opening.slice(1)}`;
	const at = [`${closing}\n`, closing].map((mark) => text.indexOf(mark)).find((index) => index >= 0);
	return at === undefined ? "" : text.slice(at + closing.length);
}

/** A checkpoint about such tags has them in a sentence or a code fence, where they stay. */
function withoutLaterBlocks(text: string): string {
	const kept: string[] = [];
	let openedAt: number | undefined;
	let hasOpened = false;
	let hasHeading = false;
	for (const { text: line, fenced } of scanLines(text).lines) {
		hasHeading ||= !fenced && HEADING.test(line);
		if (!fenced && OPENS.test(line)) openedAt ??= kept.length;
		hasOpened ||= openedAt !== undefined;
		kept.push(line);
		if (fenced) continue;
		if (openedAt !== undefined && CLOSES_LINE.test(line)) {
			kept.length = openedAt;
			openedAt = undefined;
		} else if (!hasOpened && (hasHeading ? ONLY_CLOSES : CLOSES_LINE).test(line)) {
			// Some chat templates write the opening tag themselves.
			kept.length = 0;
			hasOpened = true;
		}
	}
	const open = kept.slice(openedAt ?? kept.length);
	const isReasoning = NEVER_CLOSED.test(open[0] ?? "") && !open.some((line) => HEADING.test(line));
	return kept.slice(0, isReasoning ? openedAt : undefined).join("\n");
}

function answerIn(text: string): string {
	const start = text.trimStart();
	const opening = OPENS.exec(start)?.[0];
	const rest = (opening ? afterOpeningBlock(start, opening) : start).replace(CLOSES_BEFORE_MORE, "$1\n");
	return withoutLaterBlocks(rest).trim().replace(FOLLOWS_LAST_SENTENCE, "");
}

export function withoutInlineReasoning(response: AssistantMessage): AssistantMessage {
	const text = response.content.flatMap((block) => (block.type === "text" ? block.text : [])).join("\n");
	const others = response.content.filter(({ type }) => type !== "text");
	return { ...response, content: [...others, { type: "text", text: withoutToolMarkup(answerIn(text)) }] };
}
