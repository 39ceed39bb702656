/** Some models refuse a request that holds reasoning as plain text, and bill it. */
import type { Api, Model } from "@earendil-works/pi-ai";
import type { Item } from "../session/items.ts";
import { type AgentMessage, textOf } from "../session/messages.ts";
import type { SessionView } from "../session/view.ts";
import { learnedOf, lessonFor } from "./learned.ts";
import { rulesFor } from "./rules.ts";

/** The heading of a hit or of a part in what `recall` answers. */
const RECALLED_THINKING = /^(?:id .* · )?thinking\n```/m;
const RECALLED_NOTE = "[This result quoted reasoning, which this model does not take. Call recall again.]";

type Circumstances = { readonly session: Pick<SessionView, "branch">; shared<T>(create: () => T): T };

/** By the table, or by what the model has done in this session. */
export function refusesQuotedThinking(model: Model<Api> | undefined, run: Circumstances): boolean {
	if (!model) return false;
	const { refusesQuotedThinking: isKnown } = rulesFor(model, run);
	return isKnown ?? !!lessonFor(model, learnedOf(run.session.branch)).refusesQuotedThinking;
}

/** The items without reasoning, and without what `recall` has quoted of it. */
export function withoutThinking(items: readonly Item[]): Item[] {
	return items.filter(
		({ kind, tool, text }) => kind !== "thinking" && !(tool?.name === "recall" && RECALLED_THINKING.test(text)),
	);
}

/** The message itself, unless it is a result in which `recall` quoted reasoning to another model. */
export function withoutRecalledThinking(message: AgentMessage): AgentMessage {
	if (message.role !== "toolResult" || message.toolName !== "recall") return message;
	return RECALLED_THINKING.test(textOf(message))
		? { ...message, content: [{ type: "text", text: RECALLED_NOTE }] }
		: message;
}
