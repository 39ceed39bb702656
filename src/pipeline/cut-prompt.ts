/** Whether a server has answered from only the end of our prompt. */
import type { AssistantMessage } from "@earendil-works/pi-ai";
import { isRoundCount, LEAST_CEILING } from "../providers/ceiling.ts";
import { withOutputWithin } from "../providers/request-body.ts";
import { type AgentMessage, conversationOf } from "../session/messages.ts";
import { inputTokensOf, reportedTokens, sum, thinkingIn, weightOf, weightOfAll } from "../session/size.ts";
import type { SessionView } from "../session/view.ts";
import { fieldsOf } from "../text/fields.ts";
import type { ModelRequest } from "./run.ts";

/** Of a text's weight, for prose under a large vocabulary. */
const SPARSE = 0.8;
export const PADDING = { role: "user", content: Array.from({ length: 200 }, (_, at) => at).join(" ") } as const;
/** Far less than any tokenizer makes of the padding. */
export const SAME_COUNT = 30;
/** The least that OpenAI takes. */
const PROBE_OUTPUT_TOKENS = 16;

export type Counts = Pick<SessionView, "context" | "tokenRatio" | "bytesPerToken" | "cutting">;

/** The agent's last request, as this model counted it. */
export function lastCountOf({ model }: ModelRequest, { context }: Counts): number {
	const last = conversationOf(context).findLast(({ message }) => reportedTokens(message) > 0)?.message;
	const isSame = last?.role === "assistant" && last.provider === model.provider && last.model === model.id;
	return isSame ? inputTokensOf(last) : 0;
}

/** Only a reason to look: sparse text, dropped thinking and a cache that is not reported lower a count too. */
export function mayBeCut(request: ModelRequest, response: AssistantMessage, session: Counts): boolean {
	const { model, context, cachedMessages } = request;
	const messages = context.messages as AgentMessage[];
	const [count, last] = [inputTokensOf(response), lastCountOf(request, session)];
	// Where looking costs only time, less will do as a reason.
	const isFree = model.cost.input === 0;
	const density = 4 / session.bytesPerToken;
	// Without a count by this model, a paid one is taken to read any text at four characters a token.
	const assumed = isFree ? 1 : Math.min(1, density / session.tokenRatio);
	const rate = last ? Math.min(density, isFree && last < count * 2 ? Infinity : 1) : assumed;
	const least = (weightOf(context.systemPrompt ?? "") + weightOfAll(messages)) * rate * SPARSE;
	if (!(count >= LEAST_CEILING)) return false;
	if (isFree && isRoundCount(count)) return true;
	if (!cachedMessages) return count < least;
	const added = weightOfAll(messages.slice(cachedMessages)) * Math.min(1, rate);
	// A server that leaves out what it had cached reports about what was added.
	if (count < added * 2 && count > added * SPARSE) return false;
	return count < least || (isFree && count < last - sum(messages, thinkingIn) + added * SPARSE);
}

/** The body with a message ahead of the others, which a server that cuts it does not count. Nothing for other APIs. */
export function padded(body: unknown): unknown {
	const key = ["messages", "input"].find((name) => Array.isArray(fieldsOf(body)[name]));
	if (!key) return undefined;
	const list = fieldsOf(body)[key] as { role?: string }[];
	const at = list.findIndex(({ role }) => role !== "system" && role !== "developer");
	return withOutputWithin({ ...fieldsOf(body), [key]: list.toSpliced(at, 0, PADDING) }, PROBE_OUTPUT_TOKENS);
}
