/** The replays that the benchmark runs, and their targets. */
import { basename, join } from "node:path";
import { scriptOf } from "../../../src/eval/script.ts";
import { generateSession } from "../../bed/standalone.ts";
import { CONTENDERS, FIXED_TEXT, PI_ALONE, WITH_PRUNE } from "../contenders.ts";
import { inNewProcess, inRounds } from "../processes.ts";
import { atLeast, atMost, figure, type Report, type Target } from "../report.ts";
import { defaultModel } from "./catalogue.ts";
import { contextChart } from "./chart.ts";
import { FACT_COUNT, plantFacts } from "./facts.ts";
import { type Figures, type ReplayOptions, replay } from "./replay.ts";
import { clip, lengthen, readScript } from "./script.ts";

type Results = Record<string, Figures>;
type Setting = Omit<ReplayOptions, "contender">;

interface Scenario {
	/** A table each. */
	settings: Setting[];
	contenders: string[];
	/** Of several replays, the one with the median wait counts. */
	rounds?: number;
	/** The size of the session that is generated when none is given. */
	tokens: number;
	/** A shorter recording is lengthened to that size. */
	lengthens?: boolean;
	/** The most of the window that a prompt or a turn may take. */
	clipsTo?: number;
	plantsFacts?: boolean;
	hasChart?: boolean;
	columns(figures: Figures, pi: Figures): Record<string, string | number>;
	targets(results: Results, contextWindow: number, setting: Setting): Target[];
}

const ENOUGH_COMPACTIONS = 9;
/** Where no time is reported, the replay need not wait as long. */
const UNTIMED = { summaryMs: 100 };

const money = (dollars: number, digits: number) => (Number.isFinite(dollars) ? `$${figure(dollars, digits)}` : "–");
const times = (ratio: number) => `${figure(ratio, 2)}×`;
const sessionShare = ({ [PI_ALONE]: pi, instant }: Results, limit: number) =>
	atMost("instant: session bill, of Pi's", instant.sessionBill / pi.sessionBill, limit, "×");

function estimateError({ [PI_ALONE]: pi, ...presets }: Results): Target {
	const errors = Object.values(presets).map(({ piAloneEstimate }) => Math.abs(piAloneEstimate / pi.paid - 1));
	return atMost("stats: worst error in the estimate of Pi's bill", 100 * Math.max(...errors), 15, "%", 1);
}

function billColumns(figures: Figures, pi: Figures) {
	return {
		"Summary bill": money(figures.summaryBill, 3),
		Checkpoint: figures.checkpointTokens,
		"Session bill": money(figures.sessionBill, 2),
		"Of Pi's": times(figures.sessionBill / pi.sessionBill),
	};
}

export const BILLS: Scenario = {
	settings: (["anthropic", "openai", "deepseek"] as const).map((vendor) => ({ ...UNTIMED, vendor })),
	contenders: [PI_ALONE, "default", "instant", WITH_PRUNE],
	tokens: 420_000,
	hasChart: true,
	columns: (figures, pi) => ({ ...billColumns(figures, pi), Carried: times(figures.carriedBill / pi.carriedBill) }),
	targets(results, contextWindow) {
		const { [PI_ALONE]: pi, instant } = results;
		const cheaper = atLeast("instant: lower summary bill than Pi", pi.summaryBill / instant.summaryBill, 2.5, "×");
		return [sessionShare(results, contextWindow >= 1_000_000 ? 0.4 : 0.65), ...(pi.compactions > 0 ? [cheaper] : [])];
	},
};

/** A day's work: the log reaches its 32,000 tokens about halfway. */
export const FULL_LOG: Scenario = {
	settings: (["anthropic", "openai"] as const).map((vendor) => ({ ...UNTIMED, vendor })),
	contenders: [PI_ALONE, "instant"],
	tokens: 2_400_000,
	lengthens: true,
	columns: (figures, pi) => ({ ...billColumns(figures, pi), Largest: figures.largestCheckpoint }),
	targets: (results) => [sessionShare(results, 1)],
};

/** Pi's defaults reserve and keep more than such a window holds, so that it would compact before every request. */
const fitted = (contextWindow: number): Setting => ({
	contextWindow,
	settings: { compaction: { reserveTokens: contextWindow / 4, keepRecentTokens: contextWindow / 4 } },
});

export const SMALL_WINDOWS: Scenario = {
	settings: [fitted(16_000), fitted(32_000), { contextWindow: 64_000 }].map((one) => ({ ...UNTIMED, ...one })),
	contenders: [PI_ALONE, "default", "instant"],
	tokens: 200_000,
	clipsTo: 1 / 8,
	columns: billColumns,
	targets: (results) => [sessionShare(results, 1.1)],
};

export const MANY_COMPACTIONS: Scenario = {
	settings: [{ ...UNTIMED, contextWindow: 64_000 }],
	contenders: CONTENDERS,
	tokens: 290_000,
	lengthens: true,
	plantsFacts: true,
	columns: (figures, pi) => ({
		Calls: figure(figures.calls, 1),
		Uncached: figures.uncachedTokens,
		...billColumns(figures, pi),
		"Facts kept": `${figures.factsKept} of ${FACT_COUNT}`,
	}),
	targets({ instant: { compactions, factsKept, discarded } }) {
		const kept = compactions >= ENOUGH_COMPACTIONS ? factsKept : Number.NaN;
		return [
			atLeast(`instant: facts kept after ${compactions} compactions`, kept, FACT_COUNT, "", 0),
			atMost("instant: drafts thrown away", discarded, 0, "", 0),
		];
	},
};

export const BLOCKED: Scenario = {
	settings: [false, true].map((withoutGit) => ({ contextWindow: 128_000, skipsPauses: true, withoutGit })),
	contenders: [...CONTENDERS, FIXED_TEXT],
	rounds: 5,
	tokens: 125_000,
	lengthens: true,
	columns: ({ blockedMs }) => ({ "Blocked, ms": blockedMs }),
	targets: ({ [PI_ALONE]: pi, instant }, _window, { withoutGit }) => [
		atMost("instant: time blocked, of Pi's", (100 * instant.blockedMs) / pi.blockedMs, withoutGit ? 1 : 3, "%", 1),
	],
};

function pricesOf({ model: { cost }, cacheSeconds }: ReturnType<typeof defaultModel>): string {
	const write = cost.cacheWrite > 0 ? `, cache write $${cost.cacheWrite}` : "";
	const prices = `input $${cost.input}, cache read $${cost.cacheRead}${write}, output $${cost.output}`;
	return `A million tokens: ${prices}. The cache lasts ${cacheSeconds / 60} minutes.`;
}

export async function benchReplay(scenario: Scenario, files: string[]): Promise<Report> {
	const { settings, contenders, tokens } = scenario;
	const report: Report = { tables: [], targets: [] };
	for (const file of files.length > 0 ? files : [undefined]) {
		const name = file ? basename(file) : "A generated session";
		const recorded = file ? await readScript(file) : scriptOf(generateSession({ tokens }).entries);
		const script = file && scenario.lengthens ? lengthen(recorded, tokens) : recorded;
		const source = `${name}${script.length > recorded.length ? ", lengthened" : ""}${scenario.clipsTo ? ", clipped" : ""}`;
		for (const setting of settings) {
			const results: Results = {};
			const played = scenario.clipsTo ? clip(script, setting.contextWindow * scenario.clipsTo) : script;
			const given = scenario.plantsFacts ? plantFacts(played) : played;
			const play = (contender: string) => (): Promise<Figures> =>
				inNewProcess(join(import.meta.dirname, "replay.ts"), replay, given, { ...setting, contender });
			const samples = await inRounds(scenario.rounds ?? 1, contenders.map(play));
			for (const [at, contender] of contenders.entries()) {
				results[contender] = samples[at].sort((a, b) => a.blockedMs - b.blockedMs)[samples[at].length >> 1];
				for (const warning of new Set(results[contender].warnings)) console.error(`${contender} warned: ${warning}`);
			}
			const pi = results[PI_ALONE];
			const offer = defaultModel(setting.vendor ?? "anthropic");
			const { contextWindow = offer.model.contextWindow } = setting;
			const caption = `${source}: ${figure(pi.turns.length)} turns, ${offer.model.name}, a window of ${figure(contextWindow)} tokens${setting.withoutGit ? ", no repository" : ""}`;
			const rows = contenders.map((each) => ({
				"": each,
				Compactions: results[each].compactions,
				...scenario.columns(results[each], pi),
			}));
			report.tables.push({ caption: `${caption}.${setting.vendor ? `\n${pricesOf(offer)}` : ""}`, rows });
			const where = [
				...(settings.length > 1 ? [setting.vendor ? offer.model.name : `${contextWindow / 1000}k`] : []),
				...(setting.withoutGit ? ["no repository"] : []),
				...(files.length > 1 ? [name] : []),
			].join(", ");
			const estimate = scenario === BLOCKED ? [] : [estimateError(results)];
			for (const target of [...scenario.targets(results, contextWindow, setting), ...estimate]) {
				report.targets.push({ ...target, what: where ? `${target.what} (${where})` : target.what });
			}
			if (scenario.hasChart) report.chart ??= contextChart(caption, results);
		}
	}
	return report;
}
