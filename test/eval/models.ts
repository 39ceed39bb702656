/** Scripted models that know nothing but the request in front of them. */
import { summaryText } from "../bed/standalone.ts";

const CODE_NAME = /[a-z]+-[a-z]+-\d{3}/;

/** Copies every short line that has a code name, from the transcript and from the previous checkpoint. */
export function faithful({ text }) {
	const lines = text.split("\n").filter((line) => line.length < 300 && CODE_NAME.test(line) && !/[<{]/.test(line));
	return summaryText({ decisions: [...new Set(lines)].join("\n") });
}

export const forgetful = () => summaryText();

export function partsOf({ lastText }) {
	const at = lastText.lastIndexOf("\nThe questions:\n");
	const questions = [...lastText.slice(at).matchAll(/^\d+\. (.*)$/gm)].map(([, question]) => question);
	return { context: lastText.slice(0, at), questions };
}

function answerFrom(context, question) {
	const quoted = /"(.*)"/.exec(question)?.[1];
	const decide = (yes, no) => (yes ? "yes" : no ? "no" : "unknown");
	if (question.includes("set the rule")) return decide(context.includes(quoted), true);
	if (question.includes("change the file")) {
		const lists = context.match(/<modified-files>[^<]*|Written or edited:(?:\n- .*)*/g) ?? [];
		return decide(lists.join().includes(quoted) || context.includes(`I changed ${quoted}`), context.includes(quoted));
	}
	if (question.includes("finished?")) {
		return decide(context.includes(`Finished: ${quoted}`), context.includes(`Still open: ${quoted}`));
	}
	const [, subject, value] = /^Is the (.*) exactly (.*)\?$/.exec(question) ?? [];
	return decide(context.includes(value), context.includes(`${subject} is `));
}

/** Answers each question by searching the context that came with it. */
export function reader(request) {
	const { context, questions } = partsOf(request);
	return questions.map((question, index) => `${index + 1}: ${answerFrom(context, question)}`).join("\n");
}
