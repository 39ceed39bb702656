import { definePlugin, estimatedTokens, type Run, scanLines } from "../../src/index.ts";
import { SECTION_BRIEFS } from "../../src/kit/index.ts";

/** Of so little conversation, one statement can be an honest account. */
const SHORT_SESSION_TOKENS = 2000;
/** In any language, a placeholder is a word or two. */
const PLACEHOLDER_BYTES = 12;
/** The prompt is in English, and so are most of the placeholders that it draws. */
const SAYS_NOTHING = /^(?:(?:there (?:is|are|was|were) )?(?:no|none|nothing|not)|n a|unknown|tbd|todo|empty)\b.{0,50}$/;
const TITLE = /^ {0,3}(?:#{1,6}\s|(?:\*\*|__)[^*_]{1,80}(?:\*\*|__):?\s*$|\d[.)] [^.:]{1,60}$)/;
/** "Done:", or a section's title with its text on the same line. */
const LABEL = /^[^:：]{1,40}[:：](?!\S*\/)/;

function wordsOf(text: string): string {
	return (text.toLowerCase().match(/[\p{L}\p{M}\p{N}]+/gu) ?? []).join(" ");
}

const ECHOES = new Set(SECTION_BRIEFS.map((brief) => wordsOf(brief.replace(LABEL, ""))));

/** What the lines say beside their titles and labels, each statement once. */
function statementsIn(text: string): string[] {
	const lines = scanLines(text).lines.filter((line) => line.fenced || !TITLE.test(line.text));
	const statements = new Set(lines.map((line) => wordsOf(line.text.replace(LABEL, ""))));
	return [...statements].filter((words) => words && !SAYS_NOTHING.test(words) && !ECHOES.has(words));
}

function isEmpty(text: string, { span }: Run): boolean {
	const statements = statementsIn(text);
	const isShort = !span.previous && estimatedTokens(span.messages.map(({ message }) => message)) < SHORT_SESSION_TOKENS;
	if (isShort) return statements.length === 0;
	const telling = statements.filter((words) => Buffer.byteLength(words) > PLACEHOLDER_BYTES);
	return telling.length < 2 && Buffer.byteLength(telling.join("")) < PLACEHOLDER_BYTES * 8;
}

/** Rejects a model's six sections if they hold only placeholders, which would wipe out what they replace. */
export default definePlugin({
	name: "substance",
	apply(hooks) {
		hooks.validate.tap((verdict, run) => {
			const { draft, problems, response } = verdict;
			if (problems.length > 0 || !response || draft.format || !isEmpty(draft.text, run)) return verdict;
			return { ...verdict, problems: ["the sections say nothing of the conversation"] };
		});
	},
});
