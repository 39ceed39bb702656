import { definePlugin, estimatedTokens, type Run, scanLines } from "../../src/index.ts";
import { brief, ownText } from "../../src/kit/index.ts";

/** Of so little conversation, one statement can be an honest account. */
const SHORT_SESSION_TOKENS = 4000;
/** In any language, a placeholder is a word or two, and seldom three. */
const PLACEHOLDER_BYTES = 12;
const LONG_PLACEHOLDER_BYTES = 18;
/** A statement that stands alone must say more. */
const ALONE_BYTES = 96;
/** The prompt is in English, and so are most of the placeholders that it draws. */
const SAYS_NOTHING =
	/^(?:(?:there (?:is|are|was|were) )?(?:no|none|nothing|not)|n a|unknown|tbd|todo|empty|unchanged|same as|see above|as before)\b.{0,50}$/;
const BLANK_TO_FILL = /^[\s*_-]{0,8}(?:\[[^\]]*\]|<[^>]*>)[\s*_.]{0,8}$/;
const TITLE = /^ {0,3}(?:#{1,6}\s|(?:\*\*|__)[^*_]{1,80}(?:\*\*|__):?\s*$|\d[.)] [^.:]{1,60}$)/;
/** "Done:", or a section's title with its text on the same line. */
const LABEL = /^[^:：]{1,40}[:：](?!\S*\/)/;

function wordsOf(text: string): string {
	return (text.toLowerCase().match(/[\p{L}\p{M}\p{N}]+/gu) ?? []).join(" ");
}

/** A label belongs to a statement, but does not make one of a single word. */
function statementIn(line: string, echoes: readonly string[]): string {
	const rest = line.replace(LABEL, "");
	const words = wordsOf(rest);
	if (SAYS_NOTHING.test(words) || echoes.includes(words) || BLANK_TO_FILL.test(rest)) return "";
	return words.includes(" ") && Buffer.byteLength(words) <= PLACEHOLDER_BYTES ? wordsOf(line) : words;
}

/** What the lines say beside their titles and the prompt's own words, each statement once. */
function statementsIn(text: string, run: Run): string[] {
	const echoes = run.shared(brief).sections.map((asked) => wordsOf(asked.replace(LABEL, "")));
	const lines = scanLines(text).lines.filter((line) => line.fenced || !TITLE.test(line.text));
	return [...new Set(lines.map((line) => statementIn(line.text, echoes)))].filter(Boolean);
}

function isEmpty(text: string, run: Run): boolean {
	const { span } = run;
	const statements = statementsIn(text, run);
	const isShort = !span.previous && estimatedTokens(span.messages.map(({ message }) => message)) < SHORT_SESSION_TOKENS;
	if (isShort) return statements.length === 0;
	const [longest = 0, second = 0] = statements.map((words) => Buffer.byteLength(words)).sort((a, b) => b - a);
	return longest <= (second > PLACEHOLDER_BYTES ? LONG_PLACEHOLDER_BYTES : ALONE_BYTES);
}

/** Rejects a model's six sections if they hold only placeholders, which would wipe out what they replace. */
export default definePlugin({
	name: "substance",
	apply(hooks) {
		hooks.validate.tap((verdict, run) => {
			const { draft, problems, response } = verdict;
			if (problems.length > 0 || !response || draft.format || !isEmpty(ownText(draft), run)) return verdict;
			return { ...verdict, problems: ["the sections say nothing of the conversation"] };
		});
	},
});
