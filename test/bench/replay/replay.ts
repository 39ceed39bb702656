/** Plays a script through the real Pi, with one preset or none, and reads the figures off the provider. */
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { RecordedTools } from "../../../src/eval/recorded-tools.ts";
import { type Exchange, say } from "../../../src/eval/script.ts";
import { gatherStats } from "../../../src/stats/tally.ts";
import { Bed, type RecordedRequest } from "../../bed/standalone.ts";
import { bedOptionsFor } from "../contenders.ts";
import { sum } from "../report.ts";
import { blockedMs, type Interval } from "./blocked-time.ts";
import { dollars, type Vendor, vendorOptions } from "./catalogue.ts";
import { SimulatedClock } from "./clock.ts";
import { countFacts } from "./facts.ts";
import { installForgetfulModel, isSummary, LOG_TOPIC, marksIn } from "./forgetful-model.ts";
import type { TimedTurn } from "./script.ts";

const REREAD_TOKENS = 12_000;
const SUMMARY_MS = 1500;
/** Of recorded time. After that the replay waits for the draft, and gives the extension time to read it. */
const LONGEST_DRAFT_MS = 30_000;
const READING_MS = 50;
const TURNS_PER_SUMMARY = 5;
const PROJECT_FILES = 200;
const CHANGED_FILES = 10;
/** How long the user waits to see whether a state update begins. */
const UPDATE_GRACE_MS = 250;

export interface ReplayOptions {
	contender: string;
	/** Whose default model answers. Default: Anthropic's. */
	vendor?: Vendor;
	/** In place of the model's. The provider still takes a longer request, since the recording cannot adapt. */
	contextWindow?: number;
	skipsPauses?: boolean;
	summaryMs?: number;
	/** Otherwise the project is a repository with uncommitted changes. */
	withoutGit?: boolean;
	/** Pi's settings. */
	settings?: object;
}

async function openProject(options: ReplayOptions, clock: SimulatedClock): Promise<Bed> {
	const { contender, vendor = "anthropic", contextWindow, settings } = options;
	const source = (value: number) => `export const limit = ${value};\n`.repeat(8);
	const paths = Array.from({ length: PROJECT_FILES }, (_, index) => `src/module-${index}.ts`);
	const files = Object.fromEntries(paths.map((path) => [path, source(1)]));
	const ours = bedOptionsFor(contender);
	const { model, provider } = vendorOptions(vendor, clock);
	const bed = await Bed.open({
		...ours,
		model: { ...model, contextWindow: contextWindow ?? model.contextWindow },
		provider: { ...ours.provider, ...provider },
		thinking: "medium",
		// The bed turns cache warming off; unset, it is Pi's default.
		settings: { cacheWarming: undefined, ...settings },
		files,
		git: !options.withoutGit,
	});
	for (const path of [...paths.slice(0, CHANGED_FILES), "src/untracked.ts"]) bed.write(path, source(2));
	return bed;
}

/** A preset that works between runs gets the time for it. Otherwise the user answers at once. */
async function waitForStateUpdates({ provider }: Bed): Promise<void> {
	const update = await Promise.race([provider.nextRequest("state"), sleep(UPDATE_GRACE_MS)]);
	await update?.done;
	if (update) await sleep(UPDATE_GRACE_MS / 10);
}

async function play(script: Exchange[], bed: Bed, clock: SimulatedClock, options: ReplayOptions) {
	const { contender, summaryMs = SUMMARY_MS, skipsPauses } = options;
	const model = installForgetfulModel(bed.provider, summaryMs, bed.model.contextWindow);
	const pauses: Interval[] = [];
	let turns: TimedTurn[] = [];
	let factsKept = 0;
	let draftingMs = 0;
	let pause: Promise<void> | undefined;
	const openCalls = () => bed.provider.requests.filter(({ kind, endedAt }) => kind !== "agent" && !endedAt);
	const passRecordedTime = async () => {
		const ms = turns[0]?.afterMs;
		if (skipsPauses || !ms) return;
		draftingMs = openCalls().length > 0 ? draftingMs + ms : 0;
		if (draftingMs > LONGEST_DRAFT_MS) {
			await Promise.all(openCalls().map(({ done }) => done));
			await sleep(READING_MS);
		}
		await clock.advance(ms, async () => {
			while (pi.session.cacheWarmingStatus?.state === "refreshing") await sleep(1);
		});
	};
	const tools = new RecordedTools(script);
	for (const tool of tools.definitions) {
		const { execute } = tool;
		tool.execute = async (id, ...rest) => {
			pause ??= passRecordedTime();
			await pause;
			// On the Responses API, Pi appends the item's id to the call's.
			return execute(id.split("|")[0], ...rest);
		};
	}
	const pi = await bed.sdk({ tools: tools.definitions, ui: true });
	const stored: number[] = [];
	const drafting: number[] = [];
	pi.session.subscribe((event) => {
		// Pi also ends a compaction that was declined.
		const isStored = event.type === "compaction_end" ? event.result : event.entry?.type === "compaction";
		if (isStored) stored.push(performance.now());
	});
	const warmings = new Set<RecordedRequest>();
	bed.provider.agent.always((request) => {
		if (pi.session.cacheWarmingStatus?.state === "refreshing") {
			warmings.add(request);
			return ".";
		}
		const turn = turns.shift();
		assert(turn, `${contender} asked for a turn that the recording does not have.`);
		pause = undefined;
		if (turns.length === 0) factsKept = countFacts(request.text);
		// The footer shows a draft before its request has come.
		const isShown = pi.statuses.findLast(({ key }) => key === "smart-compaction-draft")?.text?.startsWith("Drafting");
		if (isShown) drafting.push(request.startedAt);
		const isDrafting = isShown || model.drafts.some(({ request }) => !request.endedAt);
		const delayMs = isDrafting ? summaryMs / TURNS_PER_SUMMARY : 0;
		return { text: turn.text, thinking: turn.thinking, toolCalls: tools.issue(turn, pi.session), delayMs };
	});
	for (const exchange of script) {
		turns = [...exchange.turns];
		await passRecordedTime();
		await say(exchange, pi.session);
		const failure = pi.session.messages.at(-1)?.errorMessage ?? pi.notifications.at(-1)?.message;
		assert.equal(turns.length + tools.unanswered.size, 0, `${contender} stopped short of the recording: ${failure}`);
		const from = performance.now();
		if (contender === "project-state") await waitForStateUpdates(bed);
		pauses.push({ from, to: performance.now() });
	}
	const endedAt = performance.now();
	const checkpoints = (await pi.compactions()).map(({ summary }) => summary);
	if (contender.startsWith("instant") && checkpoints.length > 0) {
		assert(
			checkpoints.some((text) => text.includes(LOG_TOPIC)),
			"No checkpoint holds the summarizer's log.",
		);
	}
	const batches = (await pi.entries()).filter(({ customType }) => customType === "pi-compaction-prune").length;
	const catalogue = { piSettings: pi.session.settingsManager.getSettings(), find: () => pi.session.model };
	const stats = await gatherStats({ session: { entries: await pi.entries() }, files: [], catalogue });
	await pi.close();
	await Promise.all(bed.provider.requests.map(({ done }) => done));
	assert.deepEqual(pi.extensionErrors, []);
	const warnings = pi.notifications.filter(({ level }) => level !== "info").map(({ message }) => message);
	warnings.push(...pi.eventsOf("compaction_end").flatMap(({ errorMessage }) => errorMessage ?? []));
	return { ...model, stats, checkpoints, batches, stored, drafting, pauses, endedAt, factsKept, warnings, warmings };
}

function figuresOf(played: Awaited<ReturnType<typeof play>>, { provider: { requests }, model }: Bed) {
	const { checkpoints, drafts, stored, pauses, endedAt, warmings } = played;
	const turns = requests.filter((request) => request.kind === "agent" && !request.refusal && !warmings.has(request));
	const used = new Set([...played.builtUpon, ...checkpoints.flatMap(marksIn)]);
	const unused = drafts.filter(({ mark }) => !used.has(mark)).map(({ request }) => request);
	const last = drafts.at(-1)?.request;
	const cutOff = unused.includes(last) && last.startedAt > (stored.at(-1) ?? 0) ? last : undefined;
	const calls = requests.filter((request) => request.kind !== "agent" && request !== cutOff);
	const compacting = [
		...calls.filter(isSummary).map((request) => ({ from: request.startedAt, to: request.endedAt })),
		...[...stored, ...played.drafting].map((at) => ({ from: at, to: at })),
	];
	const each = (total: number) => (checkpoints.length > 0 ? total / checkpoints.length : Number.NaN);
	const bill = (some: RecordedRequest[]) => sum(some.map(({ usage }) => dollars(model, usage)));
	const reread = dollars(model, { [model.cost.cacheWrite > 0 ? "cacheWrite" : "input"]: REREAD_TOKENS });
	// A batch of `prune` takes the files out of the context just as a compaction does.
	const sessionBill = bill(requests) + (checkpoints.length + played.batches) * reread;
	const laterTurns = turns.filter(({ startedAt }) => startedAt > stored[0]).length;
	return {
		compactions: checkpoints.length,
		blockedMs: each(blockedMs(turns, { compacting, pauses, endedAt })),
		calls: each(calls.length),
		uncachedTokens: each(sum(calls.map(({ usage }) => usage.input + usage.cacheWrite))),
		summaryBill: each(bill(calls)),
		checkpointTokens: each(sum(checkpoints.map((text) => text.length / 4))),
		largestCheckpoint: Math.max(0, ...checkpoints.map((text) => text.length / 4)),
		sessionBill,
		/** What the provider charged, and what `stats` takes Pi alone to have been charged for the same turns. */
		paid: bill(requests),
		piAloneEstimate: played.stats.session.piAloneEstimate,
		/** As if what was re-read also made every later request longer. */
		carriedBill: sessionBill + laterTurns * dollars(model, { cacheRead: REREAD_TOKENS }),
		discarded: unused.filter((request) => request !== cutOff).length,
		warmings: warmings.size,
		factsKept: played.factsKept,
		warnings: played.warnings,
		turns: turns.map(({ tokens, usage }) => ({ tokens, cached: usage.cacheRead })),
	};
}

export type Figures = ReturnType<typeof figuresOf>;

/**
 * Bills are in dollars. `blockedMs`, `calls`, `uncachedTokens`, `summaryBill` and `checkpointTokens` are means per
 * compaction, and `blockedMs` holds only with `skipsPauses`.
 */
export async function replay(script: Exchange[], options: ReplayOptions): Promise<Figures> {
	const clock = new SimulatedClock();
	const bed = await openProject(options, clock);
	try {
		return figuresOf(await clock.run(() => play(script, bed, clock, options)), bed);
	} finally {
		await bed.close();
	}
}
