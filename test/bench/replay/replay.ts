/** Plays a script through the real Pi, with one preset or none, and reads the figures off the provider. */
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { RecordedTools } from "../../../src/eval/recorded-tools.ts";
import { type Exchange, say, type Turn } from "../../../src/eval/script.ts";
import { Bed, bill, type RecordedRequest } from "../../bed/standalone.ts";
import { bedOptionsFor } from "../contenders.ts";
import { sum } from "../report.ts";
import { blockedMs, type Interval } from "./blocked-time.ts";
import { countFacts } from "./facts.ts";
import { installForgetfulModel, isSummary, marksIn } from "./forgetful-model.ts";

export const SUMMARY_MS = 1500;
const TURNS_PER_SUMMARY = 5;
const PROJECT_FILES = 200;
const CHANGED_FILES = 10;
/** How long the user waits to see whether a state update begins. */
const UPDATE_GRACE_MS = 250;

export interface ReplayOptions {
	contender: string;
	contextWindow: number;
	summaryMs?: number;
	/** Pi's settings. */
	settings?: object;
}

async function openProject({ contender, contextWindow, settings }: ReplayOptions): Promise<Bed> {
	const source = (value: number) => `export const limit = ${value};\n`.repeat(8);
	const paths = Array.from({ length: PROJECT_FILES }, (_, index) => `src/module-${index}.ts`);
	const files = Object.fromEntries(paths.map((path) => [path, source(1)]));
	const bed = await Bed.open({ ...bedOptionsFor(contender), model: { contextWindow }, settings, files, git: true });
	for (const path of [...paths.slice(0, CHANGED_FILES), "src/untracked.ts"]) bed.write(path, source(2));
	return bed;
}

/** A preset that works between runs gets the time for it. Otherwise the user answers at once. */
async function waitForStateUpdates({ provider }: Bed): Promise<void> {
	const update = await Promise.race([provider.nextRequest("state"), sleep(UPDATE_GRACE_MS)]);
	await update?.done;
	if (update) await sleep(UPDATE_GRACE_MS / 10);
}

async function play(script: Exchange[], bed: Bed, { contender, summaryMs = SUMMARY_MS }: ReplayOptions) {
	const tools = new RecordedTools(script);
	const pi = await bed.sdk({ tools: tools.definitions, ui: true });
	const model = installForgetfulModel(bed.provider, summaryMs);
	const stored: number[] = [];
	pi.session.subscribe((event) => {
		if (event.type === "compaction_end" || event.entry?.type === "compaction") stored.push(performance.now());
	});
	const pauses: Interval[] = [];
	let turns: Turn[] = [];
	let factsKept = 0;
	bed.provider.agent.always((request) => {
		const turn = turns.shift();
		assert(turn, `${contender} asked for a turn that the recording does not have.`);
		if (turns.length === 0) factsKept = countFacts(request.text);
		const isDrafting = model.drafts.some(({ request }) => !request.endedAt);
		const delayMs = isDrafting ? summaryMs / TURNS_PER_SUMMARY : 0;
		return { text: turn.text, thinking: turn.thinking, toolCalls: tools.issue(turn, pi.session), delayMs };
	});
	for (const exchange of script) {
		turns = [...exchange.turns];
		await say(exchange, pi.session);
		const failure = pi.session.messages.at(-1)?.errorMessage ?? pi.notifications.at(-1)?.message;
		assert.equal(turns.length + tools.unanswered.size, 0, `${contender} stopped short of the recording: ${failure}`);
		const from = performance.now();
		if (contender === "project-state") await waitForStateUpdates(bed);
		pauses.push({ from, to: performance.now() });
	}
	const endedAt = performance.now();
	const checkpoints = (await pi.compactions()).map(({ summary }) => summary);
	await pi.close();
	await Promise.all(bed.provider.requests.map(({ done }) => done));
	assert.deepEqual(pi.extensionErrors, []);
	const warnings = pi.notifications.filter(({ level }) => level !== "info").map(({ message }) => message);
	return { ...model, checkpoints, stored, pauses, endedAt, factsKept, warnings };
}

function figuresOf(played: Awaited<ReturnType<typeof play>>, requests: RecordedRequest[]) {
	const { checkpoints, drafts, stored, pauses, endedAt } = played;
	const turns = requests.filter(({ kind, refusal }) => kind === "agent" && !refusal);
	const used = new Set([...played.builtUpon, ...checkpoints.flatMap(marksIn)]);
	const unused = drafts.filter(({ mark }) => !used.has(mark)).map(({ request }) => request);
	const last = drafts.at(-1)?.request;
	const cutOff = unused.includes(last) && last.startedAt > (stored.at(-1) ?? 0) ? last : undefined;
	const calls = requests.filter((request) => request.kind !== "agent" && request !== cutOff);
	const compacting = [
		...calls.filter(isSummary).map((request) => ({ from: request.startedAt, to: request.endedAt })),
		...stored.map((at) => ({ from: at, to: at })),
	];
	const each = (total: number) => (checkpoints.length > 0 ? total / checkpoints.length : Number.NaN);
	const billUpTo = (request: RecordedRequest) => bill(requests.slice(0, requests.indexOf(request) + 1));
	return {
		compactions: checkpoints.length,
		blockedMs: each(blockedMs(turns, { compacting, pauses, endedAt })),
		calls: each(calls.length),
		uncachedTokens: each(sum(calls.map(({ usage }) => usage.input + usage.cacheWrite))),
		summaryBill: each(bill(calls)),
		checkpointTokens: each(sum(checkpoints.map((text) => text.length / 4))),
		sessionBill: bill(requests),
		discarded: unused.filter((request) => request !== cutOff).length,
		factsKept: played.factsKept,
		warnings: played.warnings,
		turns: turns.map((request) => ({ tokens: request.tokens, spent: billUpTo(request) })),
	};
}

export type Figures = ReturnType<typeof figuresOf>;

/** `blockedMs`, `calls`, `uncachedTokens`, `summaryBill` and `checkpointTokens` are means per compaction. */
export async function replay(script: Exchange[], options: ReplayOptions): Promise<Figures> {
	const bed = await openProject(options);
	try {
		return figuresOf(await play(script, bed, options), bed.provider.requests);
	} finally {
		await bed.close();
	}
}
