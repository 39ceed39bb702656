/** An evaluation from start to end: it is prepared, rehearsed for its cost, and run. */
import { setMaxListeners } from "node:events";
import { type Api, calculateCost, clampThinkingLevel, type Model } from "@earendil-works/pi-ai";
import { getAgentDir, type ModelRuntime } from "@earendil-works/pi-coding-agent";
import type { Damage } from "../library/damage.ts";
import { usageOf } from "../library/dry-run.ts";
import { SessionError } from "../library/errors.ts";
import { openSession } from "../library/open-session.ts";
import { loadModels, loadPiSettings, requireModel } from "../library/pi-setup.ts";
import { modelName } from "../session/models.ts";
import { estimatedTokens } from "../session/size.ts";
import { askerOf, type Examiner, providerBackend, textBackend } from "./backend.ts";
import { type Bill, type Meter, meter } from "./bill.ts";
import { graded, type Outcome, sit } from "./exam.ts";
import { EXAMINER, type Question, readQuestions, writeQuestions } from "./questions.ts";
import { recordingOf } from "./recording.ts";
import { relayBackend, relayModel } from "./relay.ts";
import { type Contender, NO_PROJECT, type Played, replay, type Stage } from "./replay.ts";
import { tokensOf } from "./script.ts";
import { standIn } from "./stand-in.ts";
import { windowFor } from "./window.ts";

export interface EvalOptions {
	/** `provider/id`. It summarizes, asks, answers and grades; no other model is called. Optional with `relay`. */
	readonly model?: string;
	/** The folder that stands in for a provider. */
	readonly relay?: string;
	/** Without any, the one in the settings. */
	readonly presets: readonly string[];
	readonly questionsFile?: string;
	readonly recall?: boolean;
	readonly contextWindow?: number;
	readonly rounds?: number;
	readonly seed?: number;
	readonly keepRecentTokens?: number;
	readonly signal: AbortSignal;
	readonly onProgress?: (status: string) => void;
	readonly onWarning?: (message: string) => void;
	readonly onWaiting?: (request: string) => void;
}

export interface Estimate extends Bill {
	/** If every answer reaches its output limit. */
	readonly maxCost: number;
	readonly contenders: readonly (Bill & { readonly name: string })[];
}

/** All that is known before anything is sent. */
export interface EvalPlan {
	/** The version of this object's format. */
	readonly v: 2;
	readonly model: string;
	readonly seed: number;
	readonly contextWindow: number;
	readonly keepRecentTokens: number;
	readonly damage: readonly Damage[];
}

export interface EvalReport extends EvalPlan {
	readonly questions: readonly Question[];
	readonly results: readonly (Outcome & { readonly spent: Bill })[];
	readonly spent: Bill;
}

export interface Evaluation {
	readonly plan: EvalPlan;
	/** The whole run with stand-in answers. It also finds a session that never compacts, while that is free. */
	estimate(): Promise<Estimate>;
	/** Sends the requests. `onSpent` is called at the end, also after an interrupt. */
	run(onSpent: (spent: Bill) => void): Promise<EvalReport>;
}

interface Setting extends Pick<EvalOptions, "recall" | "onProgress" | "onWarning"> {
	readonly plan: EvalPlan;
	readonly stage: Stage;
	readonly contenders: readonly Contender[];
	readonly given: readonly Question[] | undefined;
	readonly examiner: Examiner;
}

/** The rows run side by side. Questions are about what all of them have compacted, and so wait for all. */
async function conduct(setting: Setting, backend: Meter): Promise<EvalReport> {
	const { plan, stage, given, examiner } = setting;
	const ask = askerOf(backend, examiner, stage.signal);
	const seats = setting.contenders.map((contender) => ({ contender, ...Promise.withResolvers<Played>() }));
	const write = async (): Promise<Question[]> => {
		const rows = await Promise.all(seats.map(({ promise }) => promise));
		const parts = rows.filter(({ problem, replaced }) => !problem && replaced[0]).map(({ replaced }) => replaced);
		const [shortest = []] = parts.sort((a, b) => a.length - b.length);
		return writeQuestions(shortest, { contextWindow: examiner.model.contextWindow, seed: plan.seed }, ask);
	};
	const written = given ? Promise.resolve(given) : write();
	const questions = written.catch(() => []);
	const rows = seats.map(({ contender, resolve }) => {
		const examine = (played: Played): Promise<Outcome[]> => {
			resolve(played);
			const ways = setting.recall && played.recall ? [false, true] : [false];
			return Promise.all(ways.map((withRecall) => sit(played, written, ask, withRecall)));
		};
		return replay(contender, stage, backend, examine, setting.onProgress);
	});
	const sat = (await Promise.all(rows)).flat();
	if (sat.every(({ status }) => status === "not-compacted")) {
		throw new SessionError(
			"nothing-to-compact",
			"Too little to compact in this window. Set a smaller --context-window.",
		);
	}
	const outcomes = await graded(sat, await questions, plan.seed, ask);
	stage.signal.throwIfAborted();
	const results = await Promise.all(outcomes.map(async (row) => ({ ...row, spent: await backend.spent(row.name) })));
	return { ...plan, questions: await questions, results, spent: await backend.spent() };
}

async function rehearse(setting: Setting): Promise<Estimate> {
	const { model } = setting.examiner;
	let maxCost = 0;
	const backend = meter(
		textBackend((label, messages, { maxTokens = Infinity }) => {
			maxCost += calculateCost(model, usageOf(estimatedTokens(messages), Math.min(model.maxTokens, maxTokens))).total;
			return standIn(label, messages);
		}),
	);
	const { results, spent } = await conduct({ ...setting, onProgress: undefined }, backend);
	for (const { name, problem } of results) {
		if (problem) setting.onWarning?.(`The estimate for ${name} may be too low: its dry run got no score. ${problem}`);
	}
	const rows = results.map(({ name, spent }) => ({ name, ...spent }));
	return { ...spent, maxCost, contenders: [...rows, { name: EXAMINER, ...(await backend.spent(EXAMINER)) }] };
}

function chooseModel(models: ModelRuntime, { model: name, relay, contextWindow }: EvalOptions): Model<Api> {
	const model = name === undefined ? undefined : requireModel(models, name);
	if (relay !== undefined) return relayModel(model, contextWindow);
	if (!model) {
		const hint = "`pi --list-models` lists them. --relay <folder> needs none.";
		throw new SessionError("input", `eval needs --model <provider/id>; ${hint}`);
	}
	if (models.hasConfiguredAuth(model.provider)) return model;
	throw new SessionError("input", `Pi has no login or key for ${model.provider}. Run /login in Pi.`);
}

/** The files are replayed in order, as one session. Sends nothing. Throws a {@link SessionError} for whatever would keep the run from starting. */
export async function prepareEvaluation(paths: readonly string[], options: EvalOptions): Promise<Evaluation> {
	const { seed = 1, signal, relay, questionsFile, onWaiting = () => {} } = options;
	setMaxListeners(0, signal);
	const agentDir = getAgentDir();
	const models = await loadModels(agentDir);
	const model = chooseModel(models, options);
	const given = questionsFile === undefined ? undefined : readQuestions(questionsFile);
	const opened = await Promise.all(paths.map((path) => openSession(path, options)));
	const script = opened.flatMap(({ manager }) => recordingOf(manager));
	const damage = opened.flatMap((session) => session.damage);
	const piSettings = loadPiSettings(NO_PROJECT, agentDir, options.keepRecentTokens);
	const { keepRecentTokens, reserveTokens } = piSettings.getCompactionSettings(model);
	const sessionTokens = script.reduce((sum, exchange) => sum + tokensOf(exchange), 0);
	const modelWindow = model.contextWindow;
	const contextWindow = windowFor({ ...options, sessionTokens, modelWindow, keepRecentTokens, reserveTokens });
	const stage: Stage = { script, model: { ...model, contextWindow }, agentDir, keepRecentTokens, signal };
	const plan: EvalPlan = { v: 2, model: modelName(model), seed, contextWindow, keepRecentTokens, damage };

	const presets = options.presets.length > 0 ? [...new Set(options.presets)] : [undefined];
	const contenders: Contender[] = [{ kind: "pi" }, ...presets.map((preset) => ({ kind: "preset" as const, preset }))];
	// An unknown preset or a broken config is found before another row has sent anything.
	for (const contender of contenders) {
		await replay(contender, { ...stage, script: [] }, textBackend(standIn), async () => {});
	}
	const level = piSettings.getModelThinkingLevel(model.provider, model.id) ?? piSettings.getDefaultThinkingLevel();
	const thinkingLevel = clampThinkingLevel(model, level ?? "medium");
	const examiner = { model, thinkingLevel, piSettings: piSettings.getSettings() };
	const setting: Setting = { ...options, plan, stage, contenders, given, examiner };

	const run: Evaluation["run"] = async (onSpent) => {
		const backend = meter(relay === undefined ? providerBackend(models) : relayBackend(relay, onWaiting));
		try {
			return await conduct(setting, backend);
		} finally {
			onSpent(await backend.spent());
		}
	};
	return { plan, estimate: () => rehearse(setting), run };
}
