/** Whether a person gave a tool's result. A search tool can be called `ask` too, so a question alone shows nothing. */
import { type Item, NESTED_CALL } from "../../session/items.ts";
import { fieldsOf, isRecord, stringsIn } from "../../text/fields.ts";

const NAMES_PERSON = /(?:ask|request)_?(?:the_?)?(?:user|human)(?:_?(?:questions?|input))?$/i;
const QUOTES_PERSON =
	/^(?:[\w -]{1,40}: )?(?:the )?user (?:has )?(?:answered|wrote|selected|chose|responded|replied|completed)\b/i;
/** Room for a bullet, a quote or "Q1: ", but not for "Results for ". */
const LEAD_CHARS = 4;

/** False for a call whose result {@link showsPerson} would never accept. */
export function mayAsk(name: string, args: unknown): boolean {
	const { question, questions } = fieldsOf(args);
	return (question ?? questions) !== undefined || NAMES_PERSON.test(name);
}

export function questionsIn(args: unknown): string[] {
	return [...stringsIn(args)].flatMap(
		([key, text]) => (["question", "questions", "prompt"].includes(key) && text) || [],
	);
}

/** A dialog that was dismissed, or could not be shown, is not reported as an error. */
export function isAnswered({ failed, text, details }: Item): boolean {
	const { cancelled, answer, answers, response, responses } = fieldsOf(details);
	const isBlank = (given: unknown): boolean => given === null || (Array.isArray(given) && given.length === 0);
	return (
		!failed &&
		!text.startsWith(NESTED_CALL) &&
		cancelled !== true &&
		![answer, answers, response, responses].some(isBlank)
	);
}

/** The evidence that a session holds even if no dialog was seen. */
export function showsPerson({ tool, text, details }: Item): boolean {
	if (!tool || !mayAsk(tool.name, tool.arguments)) return false;
	const { options, choices, questions } = tool.arguments;
	const offered = [options, choices].flatMap((list) => (Array.isArray(list) ? list : []));
	const { answer, cancelled } = fieldsOf(details);
	const isPicked = offered.some((option) => answer !== undefined || (fieldsOf(option).label ?? option) === text.trim());
	// A form comes back with each question before its answer.
	const form = Array.isArray(questions) && questions.every(isRecord) ? questionsIn(questions) : [];
	const isFilledIn =
		form.length > 0 && form.every((question) => text.includes(question)) && text.indexOf(form[0] ?? "") <= LEAD_CHARS;
	const couldBeDismissed = cancelled === false;
	return NAMES_PERSON.test(tool.name) || QUOTES_PERSON.test(text) || isPicked || isFilledIn || couldBeDismissed;
}
