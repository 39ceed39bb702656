/** An evaluation from start to end: it is prepared, rehearsed for its cost, and run. */
import { getAgentDir } from "@earendil-works/pi-coding-agent";
import type { Damage } from "../library/damage.ts";
import { type PlannedRequest, recordRequests } from "../library/dry-run.ts";
import { SessionError } from "../library/errors.ts";
import { openSession } from "../library/open-session.ts";
import { loadModels, loadPiSettings, requireModel } from "../library/pi-setup.ts";
import { modelName } from "../session/models.ts";
import { type Bill, meter, total } from "./bill.ts";
import type { Question } from "./questions.ts";
import { recordingOf } from "./recording.ts";
import { type Contender, NO_PROJECT, type Outcome, replay, type Stage } from "./replay.ts";
import { writeScript } from "./script.ts";

export interface EvalOptions {
	/** `provider/id`. It summarizes and it answers; no other model is called. */
	readonly model: string;
	/** Without any, the one in the settings. */
	readonly presets: readonly string[];
	readonly rounds?: number;
	readonly seed?: number;
	readonly keepRecentTokens?: number;
	readonly signal: AbortSignal;
	readonly onProgress?: (status: string) => void;
	readonly onWarning?: (message: string) => void;
}

export interface Estimate extends Bill {
	/** If every answer reaches its output limit. */
	readonly maxCost: number;
	readonly contenders: readonly (Bill & { readonly name: string })[];
}

/** All that is known before anything is sent. */
export interface EvalPlan {
	/** The version of this object's format. */
	readonly v: 1;
	readonly model: string;
	readonly seed: number;
	readonly rounds: number;
	readonly keepRecentTokens: number;
	readonly estimate: Estimate;
	readonly questions: readonly Question[];
	readonly damage: readonly Damage[];
}

export interface EvalReport extends EvalPlan {
	readonly results: readonly (Outcome & { readonly spent: Bill })[];
	readonly spent: Bill;
}

export interface Evaluation {
	readonly plan: EvalPlan;
	/** Sends the requests. `onSpent` is called at the end, also after an interrupt. */
	run(onSpent: (spent: Bill) => void): Promise<EvalReport>;
}

/** The whole run with stand-in answers. It also finds an unknown preset or a broken config while that is free. */
async function rehearse(contenders: readonly Contender[], stage: Stage, options: EvalOptions): Promise<Estimate> {
	const bills: (Bill & { name: string })[] = [];
	let maxCost = 0;
	for (const contender of contenders) {
		const requests: PlannedRequest[] = [];
		const outcome = await replay(contender, stage, (pi) => recordRequests(pi, requests));
		if (outcome.status === "compaction-failed") {
			options.onWarning?.(`The estimate for ${outcome.name} is too low: its dry run failed. ${outcome.problem}`);
		}
		bills.push({ name: outcome.name, ...total(requests.map((request) => ({ ...request, requests: 1 }))) });
		for (const request of requests) maxCost += request.maxCost;
	}
	return { ...total(bills), maxCost, contenders: bills };
}

/** Sends nothing. Throws a {@link SessionError} for whatever would keep the run from starting. */
export async function prepareEvaluation(path: string, options: EvalOptions): Promise<Evaluation> {
	const { seed = 1, signal, onProgress } = options;
	const agentDir = getAgentDir();
	const models = await loadModels(agentDir);
	const model = requireModel(models, options.model);
	if (!models.hasConfiguredAuth(model.provider)) {
		throw new SessionError("input", `Pi has no login or key for ${model.provider}. Run /login in Pi.`);
	}
	const { manager, damage } = await openSession(path, options);
	const piSettings = loadPiSettings(NO_PROJECT, agentDir, options.keepRecentTokens);
	const { keepRecentTokens } = piSettings.getCompactionSettings(model);
	const script = writeScript(recordingOf(manager), { model, keepRecentTokens, seed, rounds: options.rounds });
	const stage: Stage = { script, model, agentDir, keepRecentTokens, signal };
	const presets = options.presets.length > 0 ? [...new Set(options.presets)] : [undefined];
	const contenders: Contender[] = [
		...presets.map((preset) => ({ kind: "preset" as const, preset })),
		{ kind: "pi" },
		{ kind: "tail" },
	];

	onProgress?.("Estimating the cost");
	const estimate = await rehearse(contenders, stage, options);
	const { questions, pieces } = script;
	const rounds = pieces.length;
	const plan: EvalPlan = { v: 1, model: modelName(model), seed, rounds, keepRecentTokens, estimate, questions, damage };

	const run: Evaluation["run"] = async (onSpent) => {
		const bills: Promise<Bill>[] = [];
		const spentSince = async (first: number): Promise<Bill> => total(await Promise.all(bills.slice(first)));
		const results: EvalReport["results"][number][] = [];
		try {
			for (const contender of contenders) {
				const first = bills.length;
				const outcome = await replay(contender, stage, (pi) => meter(pi, bills), onProgress);
				results.push({ ...outcome, spent: await spentSince(first) });
			}
			return { ...plan, results, spent: await spentSince(0) };
		} finally {
			onSpent(await spentSince(0));
		}
	};
	return { plan, run };
}
