/** What a preset adds between one answer of the provider and the next request, when nothing is due. */
import assert from "node:assert/strict";
import { Bed, emit, hold } from "../../bed/standalone.ts";
import { bedOptionsFor, CONTENDERS, ENDLESS_WINDOW, NEVER_DUE, PRESETS } from "../contenders.ts";
import { inNewProcess, inRounds } from "../processes.ts";
import { atMost, figure, median, type Report } from "../report.ts";
import { addMessages, compactedHistory } from "../sessions.ts";

const MESSAGES = 1000;
const WARM_UP_TURNS = 20;
const TURNS = 80;
const PROCESSES = 3;
const HISTORY = { compactions: 50, messagesEach: 400 };
/** Repeated measurements of the same thing differ by less than this on a quiet machine. */
const NOISE_MS = 0.5;

/** Starts a run whose every reply is held. The function that it returns lets one turn pass, and times it. */
async function startRun(bed: Bed, session): Promise<() => Promise<number>> {
	const pi = await bed.sdk({ session });
	const holdReply = () => {
		const reply = hold(emit(400));
		bed.provider.agent.queue(reply);
		return reply;
	};
	let held = holdReply();
	const run = pi.prompt("Go on.").then(() => assert.fail("The run ended early."));
	await Promise.race([held.request, run]);
	return async () => {
		const answered = await held.request;
		held.release();
		held = holdReply();
		const next = await Promise.race([held.request, run]);
		return next.startedAt - answered.endedAt;
	};
}

/** All contenders take turns in one process. Gives Pi's own time, then what each preset adds to it. */
export async function turnTimes(compactions: number): Promise<number[]> {
	// Each turn adds two messages, so the measured turns lie around the stated size.
	const session = addMessages(
		compactedHistory(compactions, HISTORY.messagesEach),
		MESSAGES - 2 * WARM_UP_TURNS - TURNS,
	);
	const beds: Bed[] = [];
	try {
		const turns = [];
		for (const contender of CONTENDERS) {
			beds.push(await Bed.open({ ...bedOptionsFor(contender, NEVER_DUE), model: ENDLESS_WINDOW, emitTool: true }));
			turns.push(await startRun(beds.at(-1), session));
		}
		await inRounds(WARM_UP_TURNS, turns);
		// Many turns take a garbage collection that the other contenders and the provider caused.
		const lowerQuartile = (times: number[]) => times.toSorted((a, b) => a - b)[TURNS / 4];
		const [pi, ...ours] = (await inRounds(TURNS, turns)).map(lowerQuartile);
		return [pi, ...ours.map((ms) => ms - pi)];
	} finally {
		for (const bed of beds.reverse()) await bed.close();
	}
}

export async function benchTurn(): Promise<Report> {
	const measurements = [0, HISTORY.compactions].map(
		(count) => () => inNewProcess(import.meta.filename, turnTimes, count),
	);
	const [fresh, long] = (await inRounds(PROCESSES, measurements)).map((samples) =>
		CONTENDERS.map((_, index) => median(samples.map((times) => times[index]))),
	);
	const rows = CONTENDERS.map((name, index) => ({
		"": index ? `Added by ${name}` : name,
		"No history, ms": figure(fresh[index], 2),
		[`${figure(HISTORY.compactions * HISTORY.messagesEach)} compacted messages, ms`]: figure(long[index], 2),
	}));
	const growth = PRESETS.map((_, index) => long[index + 1] - fresh[index + 1]);
	const targets = [
		atMost("Added to a turn by the slowest preset", Math.max(...fresh.slice(1)), 2, " ms"),
		atMost("Largest growth with compacted history", Math.max(...growth), NOISE_MS, " ms"),
	];
	return { tables: [{ rows }], targets };
}
