/** The replays that the benchmark runs, and their targets. */
import { basename, join } from "node:path";
import { scriptOf } from "../../../src/eval/script.ts";
import { generateSession } from "../../bed/standalone.ts";
import { CONTENDERS, PI_ALONE } from "../contenders.ts";
import { inNewProcess } from "../processes.ts";
import { atLeast, atMost, figure, type Report, type Target } from "../report.ts";
import { contextChart } from "./chart.ts";
import { FACT_COUNT, plantFacts } from "./facts.ts";
import { type Figures, replay } from "./replay.ts";
import { lengthen, readScript } from "./script.ts";

type Results = Record<string, Figures>;

interface Scenario {
	contextWindow: number;
	/** A shorter recording is lengthened to this. */
	tokens: number;
	plantsFacts?: boolean;
	hasChart?: boolean;
	targets(results: Results): Target[];
}

const ENOUGH_COMPACTIONS = 9;
const LARGE_CONTEXT = 350_000;

const noWaste = ({ instant }: Results) => atMost("instant: drafts thrown away", instant.discarded, 0, "", 0);

export const WINDOW_128K: Scenario = {
	contextWindow: 128_000,
	tokens: 125_000,
	targets(results) {
		const { [PI_ALONE]: pi, default: ours, instant } = results;
		return [
			atMost("default: model calls per compaction", ours.calls, 1, "", 1),
			atLeast("default: fewer uncached tokens than Pi", pi.uncachedTokens / ours.uncachedTokens, 15, "×", 1),
			atLeast("default: lower summary bill than Pi", pi.summaryBill / ours.summaryBill, 2.5, "×"),
			atMost("instant: time blocked, of Pi's", (100 * instant.blockedMs) / pi.blockedMs, 2, "%", 1),
			noWaste(results),
		];
	},
};

export const MANY_COMPACTIONS: Scenario = {
	contextWindow: 64_000,
	tokens: 290_000,
	plantsFacts: true,
	targets(results) {
		const { compactions, factsKept } = results.instant;
		const kept = compactions >= ENOUGH_COMPACTIONS ? factsKept : Number.NaN;
		return [atLeast(`instant: facts kept after ${compactions} compactions`, kept, FACT_COUNT, "", 0), noWaste(results)];
	},
};

export const WINDOW_1M: Scenario = {
	contextWindow: 1_000_000,
	tokens: 420_000,
	hasChart: true,
	targets(results) {
		const { [PI_ALONE]: pi, instant } = results;
		// The longer the session, the easier the target, so it is taken at the first turn that qualifies.
		const turn = pi.turns.findIndex(({ tokens }) => tokens > LARGE_CONTEXT);
		const share = instant.turns[turn]?.spent / pi.turns[turn]?.spent;
		return [atMost("instant: bill until Pi's context passes 350k, of Pi's", share, 0.5, "×"), noWaste(results)];
	},
};

function rowOf(contender: string, results: Results, { plantsFacts }: Scenario) {
	const figures = results[contender];
	return {
		"": contender,
		Compactions: figures.compactions,
		"Blocked, ms": figures.blockedMs,
		Calls: figure(figures.calls, 1),
		Uncached: figures.uncachedTokens,
		"Summary bill": figures.summaryBill,
		Checkpoint: figures.checkpointTokens,
		"Session bill": figures.sessionBill,
		"Of Pi's": `${figure(figures.sessionBill / results[PI_ALONE].sessionBill, 2)}×`,
		Discarded: figures.discarded,
		...(plantsFacts && { "Facts kept": `${figures.factsKept} of ${FACT_COUNT}` }),
	};
}

export async function benchReplay(scenario: Scenario, files: string[]): Promise<Report> {
	const { contextWindow, tokens } = scenario;
	const report: Report = { tables: [], targets: [] };
	for (const file of files.length > 0 ? files : [undefined]) {
		const name = file ? basename(file) : "A generated session";
		const recorded = file ? await readScript(file) : scriptOf(generateSession({ tokens }).entries);
		const script = file ? lengthen(recorded, tokens) : recorded;
		const results: Results = {};
		for (const contender of CONTENDERS) {
			const args = [scenario.plantsFacts ? plantFacts(script) : script, { contender, contextWindow }];
			results[contender] = await inNewProcess(join(import.meta.dirname, "replay.ts"), replay, ...args);
			for (const warning of new Set(results[contender].warnings)) console.error(`${contender} warned: ${warning}`);
		}
		const source = `${name}${script.length > recorded.length ? ", lengthened" : ""}`;
		const caption = `${source}: ${figure(results[PI_ALONE].turns.length)} turns, a window of ${figure(contextWindow)} tokens`;
		report.tables.push({ caption: `${caption}.`, rows: CONTENDERS.map((each) => rowOf(each, results, scenario)) });
		const suffix = files.length > 1 ? ` (${name})` : "";
		report.targets.push(...scenario.targets(results).map((target) => ({ ...target, what: target.what + suffix })));
		if (scenario.hasChart) report.chart ??= contextChart(caption, results);
	}
	return report;
}
