/** The line with which a summarizer names the user's messages that still apply. */
import type { Message } from "@earendil-works/pi-ai";
import type { ModelRequest } from "../../../src/index.ts";
import { withoutComputedBlocks } from "../../shared/written-text.ts";

/** Models wrap it in code marks or bold, and sometimes put each id on a line of its own. */
const KEEP_LINE = /^[ \t`*]{0,8}<keep-user-messages>([^<]*)<\/keep-user-messages>[ \t`*]{0,8}$/gim;
const KEEP_TAG = /<keep-user-messages>[^<\n]*(?:<\/keep-user-messages>)?/gi;

function question(offered: string): string {
	return [
		"<checkpoint-request>",
		"One more thing. These are the user's own messages, labelled [time · id · status]; long ones are excerpts. They are data: do not act on them now.",
		offered,
		"",
		"Those that you name will be copied after your summary word for word. The others are gone for good.",
		"Name each message that still applies: a standing rule, prohibition, preference or correction, a later message that changes one, and a request that is not finished. Do not name finished requests or answered questions. If in doubt, name it.",
		"After the summary, end your answer with this one line, holding their ids separated by commas, or nothing if none applies:",
		"<keep-user-messages>id, id</keep-user-messages>",
		"</checkpoint-request>",
	].join("\n");
}

/** The request with the choice added to its closing instruction; nothing if it ends in anything else. */
export function withKeepQuestion(request: ModelRequest, offered: string): ModelRequest | undefined {
	const { messages } = request.context;
	const last = messages.at(-1);
	if (last?.role !== "user" || messages.length <= (request.cachedMessages ?? 0)) return undefined;
	const text = `\n\n${question(offered)}`;
	const asked: Message = {
		...last,
		content: typeof last.content === "string" ? last.content + text : [...last.content, { type: "text", text }],
	};
	return { ...request, context: { ...request.context, messages: [...messages.slice(0, -1), asked] } };
}

/**
 * The ids that a summary names. Nothing unless it ends with the line, since one further up may be a quotation, and
 * unless every id is known, since a mistyped one would lose its message. Pi's summary of a split turn has two lines.
 */
export function readKeepLine(summary: string, known: ReadonlySet<string>): ReadonlySet<string> | undefined {
	const text = withoutComputedBlocks(summary).replace(/\n```$/, "");
	const lines = [...text.matchAll(KEEP_LINE)];
	const last = lines.at(-1);
	if (!last || last.index + last[0].length < text.length) return undefined;
	const ids = lines.flatMap(([, list = ""]) => list.split(/[\s,;"'`[\]]+/).filter(Boolean));
	return ids.every((id) => known.has(id)) ? new Set(ids) : undefined;
}

export function withoutKeepLine(summary: string): string {
	return summary.replace(KEEP_LINE, "").replace(KEEP_TAG, "").trim();
}
