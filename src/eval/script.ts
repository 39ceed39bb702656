/** What every contender is given: the recording with the planted turns, cut into rounds, and the questions. */
import type { Api, AssistantMessage, Model } from "@earendil-works/pi-ai";
import { usageOf } from "../library/dry-run.ts";
import { SessionError } from "../library/errors.ts";
import type { AgentMessage } from "../session/messages.ts";
import { estimatedTokens } from "../session/size.ts";
import { formatCount } from "../text/format.ts";
import { drawProbes, type Probe, type Question, type Turn } from "./questions.ts";
import { Random } from "./random.ts";
import { recordedFileQuestions } from "./recorded-files.ts";
import { itemsIn, wholeText } from "./recording.ts";

/** The oldest facts then pass through a summary of a summary three times. */
const USUAL_ROUNDS = 4;
const LEAST_ROUND_TOKENS = 2000;
/** The rest of the window is for the previous checkpoint, the answer, and tokens shorter than Pi assumes. */
const WINDOW_SHARE = 0.7;

/** A message and the tool results that belong to it. Nothing is planted or cut inside one. */
interface Step {
	readonly messages: AgentMessage[];
	tokens: number;
}

export interface Script {
	/** One for each round; a compaction follows each. */
	readonly pieces: readonly (readonly AgentMessage[])[];
	/** The end of the last piece: at least what the last compaction keeps. No question is about it. */
	readonly tail: readonly AgentMessage[];
	readonly questions: readonly Question[];
}

export interface ScriptOptions {
	readonly model: Model<Api>;
	readonly keepRecentTokens: number;
	readonly seed: number;
	readonly rounds?: number;
}

function stepsOf(messages: readonly AgentMessage[]): Step[] {
	const steps: Step[] = [];
	for (const message of messages) {
		if (steps.length === 0 || message.role === "user" || message.role === "assistant") {
			steps.push({ messages: [], tokens: 0 });
		}
		const step = steps.at(-1) as Step;
		step.messages.push(message);
		step.tokens += estimatedTokens([message]);
	}
	return steps;
}

function tokensOf(steps: readonly Step[]): number {
	return steps.reduce((sum, { tokens }) => sum + tokens, 0);
}

function messagesOf(turn: Turn, id: number, timestamp: number, model: Model<Api>): AgentMessage[] {
	const origin = { api: model.api, provider: model.provider, model: model.id, usage: usageOf(0, 0), timestamp };
	const assistant = (block: AssistantMessage["content"][number]): AgentMessage => ({
		role: "assistant",
		content: [block],
		stopReason: block.type === "toolCall" ? "toolUse" : "stop",
		...origin,
	});
	const work = (turn.tools ?? []).flatMap(({ result, ...call }, index): AgentMessage[] => {
		const toolCallId = `call_eval_${id}_${index}`;
		const content = [{ type: "text" as const, text: result }];
		return [
			assistant({ type: "toolCall", id: toolCallId, ...call }),
			{ role: "toolResult", toolCallId, toolName: call.name, content, isError: false, timestamp },
		];
	});
	const user: AgentMessage = { role: "user", content: [{ type: "text", text: turn.user }], timestamp };
	return [user, ...work, assistant({ type: "text", text: turn.reply })];
}

/** Spreads the turns evenly, by tokens, among the steps. */
function plant(steps: readonly Step[], probes: readonly Probe[], model: Model<Api>, random: Random): AgentMessage[] {
	const slots = random.shuffled(probes.flatMap(({ turns }) => turns.map(() => turns)));
	const remaining = new Map(slots.map((turns) => [turns, turns.values()]));
	const spacing = tokensOf(steps) / slots.length;
	const messages: AgentMessage[] = [];
	let planted = 0;
	let passed = 0;
	for (const step of steps) {
		for (const message of step.messages) messages.push(message);
		passed += step.tokens;
		for (; planted < slots.length && (planted + 0.5) * spacing <= passed; planted++) {
			const turn = remaining.get(slots[planted] as Probe["turns"])?.next().value as Turn;
			messages.push(...messagesOf(turn, planted, step.messages.at(-1)?.timestamp ?? 0, model));
		}
	}
	return messages;
}

function roundsFor(olderTokens: number, { model, keepRecentTokens, rounds }: ScriptOptions): number {
	const room = (model.contextWindow || Infinity) * WINDOW_SHARE - keepRecentTokens;
	if (room < LEAST_ROUND_TOKENS * 2) {
		const sizes = `a window of ${formatCount(model.contextWindow)} beside ${formatCount(keepRecentTokens)} kept tokens`;
		throw new SessionError("input", `There is no room for a round in ${sizes}. --keep-recent keeps less.`);
	}
	const fewest = Math.max(1, Math.ceil(olderTokens / room));
	const most = Math.floor(olderTokens / LEAST_ROUND_TOKENS);
	if (rounds === undefined) return Math.min(most, Math.max(fewest, USUAL_ROUNDS));
	if (rounds >= fewest && rounds <= most) return rounds;
	const why = rounds < fewest ? "would not fit the model's window" : "would have next to nothing to compact";
	throw new SessionError("input", `With --rounds ${rounds}, a round ${why}. This session takes ${fewest} to ${most}.`);
}

/** Each compaction keeps as much as the last one, so the first piece is longer by that much. */
function cut(steps: readonly Step[], rounds: number, keepRecentTokens: number): AgentMessage[][] {
	const share = (tokensOf(steps) - keepRecentTokens) / rounds;
	const pieces: AgentMessage[][] = [[]];
	let passed = 0;
	for (const step of steps) {
		if (pieces.length < rounds && passed >= keepRecentTokens + share * pieces.length) pieces.push([]);
		for (const message of step.messages) pieces.at(-1)?.push(message);
		passed += step.tokens;
	}
	return pieces;
}

export function writeScript(recording: readonly AgentMessage[], options: ScriptOptions): Script {
	const { model, keepRecentTokens, seed } = options;
	const older = stepsOf(recording);
	const newer: Step[] = [];
	for (let kept = 0; kept < keepRecentTokens && older.length > 0; kept += newer.at(-1)?.tokens ?? 0) {
		newer.push(older.pop() as Step);
	}
	if (tokensOf(older) < LEAST_ROUND_TOKENS) {
		const cause = `less than ${formatCount(LEAST_ROUND_TOKENS)} tokens are older than the ${formatCount(keepRecentTokens)} that a compaction keeps`;
		throw new SessionError("nothing-to-compact", `Too little to compact: ${cause}. --keep-recent keeps less.`);
	}
	const tail = newer.reverse().flatMap(({ messages }) => messages);
	const random = new Random(seed);
	const probes = drawProbes(recordedFileQuestions(itemsIn(recording), wholeText(tail), random), random);
	const steps = stepsOf([...plant(older, probes, model, random), ...tail]);
	const rounds = roundsFor(tokensOf(steps) - keepRecentTokens, options);
	return { pieces: cut(steps, rounds, keepRecentTokens), tail, questions: probes.map(({ question }) => question) };
}
