/** One contender's run: a real Pi is fed the script piece by piece, compacts after each, and is then questioned. */
import type { Api, Model } from "@earendil-works/pi-ai";
import { SessionManager } from "@earendil-works/pi-coding-agent";
import { OTHER_MODEL, runCompaction } from "../library/compact.ts";
import { SessionError } from "../library/errors.ts";
import { type HeadlessPi, type SetupOptions, withHeadlessPi } from "../library/headless-pi.ts";
import { restrictModels } from "../library/restrict-models.ts";
import { storedDetails } from "../pipeline/record.ts";
import { type AgentMessage, conversationOf } from "../session/messages.ts";
import { modelName } from "../session/models.ts";
import { estimatedTokens } from "../session/size.ts";
import { head, oneLine } from "../text/plain-text.ts";
import { ask } from "./ask.ts";
import { wholeText } from "./recording.ts";
import { type Answer, readAnswers, type Scores, scoreAnswers } from "./score.ts";
import type { Script } from "./script.ts";

/** Today's worktree would give away which files were changed, so the replay runs where there is none. */
export const NO_PROJECT = "/nonexistent/pi-compaction-eval";

/** `tail` is the control: it gets the kept messages and no checkpoint. A preset without a name is the user's own. */
export type Contender = { readonly kind: "pi" | "tail" } | { readonly kind: "preset"; readonly preset?: string };

export interface Stage {
	readonly script: Script;
	readonly model: Model<Api>;
	readonly agentDir: string;
	readonly keepRecentTokens: number;
	readonly signal: AbortSignal;
}

export interface Checkpoint {
	/** The strategy that wrote the text, or `pi` for Pi's own summarizer. */
	readonly writtenBy: string;
	readonly tokens: number;
	readonly text: string;
}

type Ending =
	| { readonly status: "scored"; readonly scores: Scores; readonly answers: readonly Answer[]; readonly reply: string }
	| { readonly status: "unreadable"; readonly problem: string; readonly reply: string }
	| { readonly status: "compaction-failed" | "questions-failed" | "answers-in-tail"; readonly problem: string };

export type Outcome = Ending & {
	readonly name: string;
	readonly kind: Contender["kind"];
	readonly checkpoints: readonly Checkpoint[];
	readonly warnings: readonly string[];
};

function feed(session: SessionManager, messages: readonly AgentMessage[]): void {
	for (const message of messages) {
		if (message.role === "custom") {
			session.appendCustomMessageEntry(message.customType, message.content, message.display, message.details);
		} else if (message.role === "branchSummary") {
			session.branchWithSummary(session.getLeafId(), message.summary);
		} else if (message.role !== "compactionSummary") {
			session.appendMessage(message);
		}
	}
}

/** Nothing if the piece was too small to move the cut, as can happen after one huge message. */
async function compact(pi: HeadlessPi, options: SetupOptions, signal: AbortSignal): Promise<Checkpoint | undefined> {
	try {
		const { summary } = await runCompaction(pi, { ...options, signal });
		const entry = pi.session.sessionManager.getBranch().findLast(({ type }) => type === "compaction");
		const tokens = estimatedTokens([{ role: "user", content: summary, timestamp: 0 }]);
		return { writtenBy: storedDetails(entry)?.pipeline?.source ?? "pi", tokens, text: summary };
	} catch (error) {
		if (error instanceof SessionError && error.kind === "nothing-to-compact") return undefined;
		throw error;
	}
}

async function examine(pi: HeadlessPi, { script: { questions }, model, signal }: Stage): Promise<Ending> {
	// The script allows for Pi's cut. A plugin can choose an earlier one.
	const kept = conversationOf(pi.session.sessionManager.buildSessionProjection().entries);
	const tail = wholeText(kept.map(({ message }) => message));
	const exposed = questions.filter(({ subject }) => tail.includes(subject)).length;
	if (exposed > 0) {
		return { status: "answers-in-tail", problem: `The messages that were kept give away ${exposed} of the answers.` };
	}
	const { text: reply, failure } = await ask(pi, model, questions, signal);
	signal.throwIfAborted();
	if (failure) return { status: "questions-failed", problem: `The questions got no reply: ${failure.message}` };
	const answers = readAnswers(reply, questions.length);
	if (answers.every((answer) => answer === "unreadable")) {
		return { status: "unreadable", problem: `No answer could be read in "${head(oneLine(reply), 200)}"`, reply };
	}
	return { status: "scored", scores: scoreAnswers(questions, answers), answers, reply };
}

/** `intercept` gets the Pi before its first request. Only bad input and an interrupt throw. */
export function replay(
	contender: Contender,
	stage: Stage,
	intercept: (pi: HeadlessPi) => void,
	onProgress?: (status: string) => void,
): Promise<Outcome> {
	const { script, agentDir, keepRecentTokens, signal } = stage;
	const { kind } = contender;
	const model = modelName(stage.model);
	const warnings = new Set<string>();
	const options: SetupOptions = {
		settings: contender.kind === "preset" ? { model, preset: contender.preset } : { model, enabled: false },
		sessionModel: model,
		onWarning: (message) => warnings.add(message),
		...{ agentDir, keepRecentTokens },
	};
	const manager = SessionManager.inMemory(NO_PROJECT);
	return withHeadlessPi(manager, options, async (pi) => {
		intercept(pi);
		restrictModels(pi, options);
		const preset = pi.runtime.connection?.pipeline.composition.preset ?? "";
		const name = { preset, pi: "Pi alone", tail: "no checkpoint" }[kind];
		const checkpoints: Checkpoint[] = [];
		const outcome = (ending: Ending): Outcome => ({ name, kind, ...ending, checkpoints, warnings: [...warnings] });

		if (kind === "tail") feed(manager, script.tail);
		for (const [index, piece] of (kind === "tail" ? [] : script.pieces).entries()) {
			const round = `${index + 1} of ${script.pieces.length}`;
			onProgress?.(`${name}: round ${round}`);
			feed(manager, piece);
			try {
				const checkpoint = await compact(pi, options, signal);
				if (checkpoint) checkpoints.push(checkpoint);
				else warnings.add(`Round ${round} had nothing to compact.`);
			} catch (error) {
				if (!(error instanceof SessionError)) throw error;
				const problem = `Round ${round}: ${error.message.replace(OTHER_MODEL, "").trim()}`;
				return outcome({ status: "compaction-failed", problem });
			}
		}
		onProgress?.(`${name}: ${script.questions.length} questions`);
		return outcome(await examine(pi, stage));
	});
}
