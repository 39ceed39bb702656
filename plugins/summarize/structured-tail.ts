import { type Api, getDeclaredTools, type Message, type Model, type Tool } from "@earendil-works/pi-ai";
import { Type } from "typebox";
import { definePlugin, type Run, type Rung, type RungInput, type SpanMessage } from "../../src/index.ts";
import {
	extensionsNote,
	forProvider,
	inRoleOrder,
	jsonBytes,
	messagesBytes,
	refusesQuotedThinking,
	requestCapacity,
	rulesFor,
	summarizerOf,
	type Target,
	transcriptBytes,
	transcriptPrompt,
	withoutThinking,
} from "../../src/kit/index.ts";

const RUNG = "structured tail";
const MAX_TAIL_BYTES = 2_500_000;
const BRIDGE = "The transcript goes on in the messages that follow, in their original form.";
const SCOPE = "Cover the transcript and the messages after it.";
const NEWER_STAY = " Newer messages, which you cannot see, stay in the agent's context.";

interface Tail {
	readonly messages: readonly SpanMessage[];
	readonly bytes: number;
}

/** The tools that the messages called. A provider refuses a call to a tool that the request does not declare. */
function calledTools(messages: readonly SpanMessage[], { session }: Run): Tool[] {
	const blocks = messages.flatMap(({ message }) => (message.role === "assistant" ? message.content : []));
	const names = new Set(blocks.flatMap((block) => (block.type === "toolCall" ? block.name : [])));
	const declared = getDeclaredTools(session.context.flatMap((entry) => entry.messages) as Message[]);
	return [...names].map(
		(name) => declared.find((tool) => tool.name === name) ?? { name, description: name, parameters: Type.Object({}) },
	);
}

/** The newest whole turns of `model` that fit, each taking the place of its excerpts. `room` is what the text leaves. */
function newestTurns(
	candidates: readonly SpanMessage[],
	{ stretch }: RungInput,
	model: Model<Api>,
	room: number,
): Tail | undefined {
	const excerpts = Map.groupBy(stretch.items, (item) => item.entryId);
	let atTurn: [start: number, bytes: number] | undefined;
	let atStep: typeof atTurn;
	let bytes = 0;
	let freed = 0;
	for (let index = candidates.length - 1; index >= 0; index--) {
		const { message, entryId } = candidates[index] as SpanMessage;
		const isReply = message.role === "assistant";
		if (isReply && (message.provider !== model.provider || message.api !== model.api || message.model !== model.id))
			break;
		bytes += messagesBytes([message]);
		freed += transcriptBytes(excerpts.get(entryId) ?? []);
		if (bytes > MAX_TAIL_BYTES || bytes - freed > room) break;
		if (isReply) atStep = [index, bytes];
		else if (atStep && message.role !== "toolResult") atTurn = [index, bytes];
	}
	// One request of the user can run for hours; then whole replies, each with its results, are the next best unit.
	const start = atTurn ?? atStep;
	return start && { messages: candidates.slice(start[0]), bytes: start[1] };
}

function built(): { tail?: Tail } {
	return {};
}

function structuredRung(target: Target, run: Run): Rung {
	return {
		name: RUNG,
		async build(input) {
			const { stretch, previous, isLast } = input;
			if (!isLast) return undefined;
			const scope = SCOPE + (run.trigger.handsOff ? "" : NEWER_STAY) + extensionsNote(run.span.messages, run);
			const frame = await transcriptPrompt(run, { items: [], previous, scope });
			const firstInStretch = run.span.messages.findIndex(({ entryId }) => entryId === stretch.items[0]?.entryId);
			const candidates = run.span.messages.slice(Math.max(0, firstInStretch));
			const fixedBytes = jsonBytes([...Object.values(frame), BRIDGE, calledTools(candidates, run)]);
			const room = requestCapacity(target.model, run) - fixedBytes - transcriptBytes(stretch.items);
			const tail = newestTurns(candidates, input, target.model, room);
			if (!tail) return undefined;
			run.shared(built).tail = tail;

			const inTail = new Set(tail.messages.map(({ entryId }) => entryId));
			const older = stretch.items.filter(({ entryId }) => !inTail.has(entryId));
			const items = refusesQuotedThinking(target.model, run) ? withoutThinking(older) : older;
			const { systemPrompt, material, instruction } = await transcriptPrompt(run, { items, previous, scope });
			const user = (content: string): Message => ({ role: "user", content, timestamp: Date.now() });
			const turns = [user(`${material}\n${BRIDGE}`), ...forProvider(tail.messages, run.session), user(instruction)];
			const tools = calledTools(tail.messages, run);
			const hasTools = tools.length > 0;
			const rules = rulesFor(target.model, run);
			const options = hasTools && rules.noToolChoice !== "refused" ? ({ toolChoice: "none" } as const) : undefined;
			const messages = inRoleOrder(turns, target.model, rules);
			return { ...target, options, context: { systemPrompt, messages, ...(hasTools && { tools }) } };
		},
	};
}

/** A first rung that shows a thinking model its own newest turns as they were, signed and encrypted reasoning too. */
export default definePlugin({
	name: "structured-tail",
	apply(hooks) {
		hooks.attempts.tap((rungs, run) => {
			const target = summarizerOf(run);
			if (!target || target.thinkingLevel === "off" || run.changedBy.length > 0) return rungs;
			const { dropsThinking, bindsThinking } = rulesFor(target.model, run);
			// The provider would take the thinking out of the tail, whereas the text transcript has excerpts of it.
			if (dropsThinking || bindsThinking) return rungs;
			return [structuredRung(target, run), ...rungs];
		});
		hooks.summarize.after((draft, run) => {
			const tail = draft.source === RUNG && run.shared(built).tail;
			if (tail) run.record({ structuredTail: { messages: tail.messages.length, bytes: tail.bytes } });
		});
	},
});
