/** What a preset adds between one answer of the provider and the next request, when nothing is due. */
import assert from "node:assert/strict";
import { Bed, emit, hold } from "../../bed/standalone.ts";
import { bedOptionsFor, ENDLESS_WINDOW, NEVER_DUE, PRESETS } from "../contenders.ts";
import { inNewProcess, inRounds } from "../processes.ts";
import { atMost, figure, type Report } from "../report.ts";
import { addMessages, compactedHistory } from "../sessions.ts";

const MESSAGES = 1000;
const WARM_UP_ROUNDS = 10;
const ROUNDS = 80;
const HISTORY = { compactions: 50, messagesEach: 400 };

/** Starts a run whose every reply is held. The function that it returns lets one turn pass, and times it. */
async function startRun(bed: Bed, pi): Promise<() => Promise<number>> {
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

/**
 * One session alternates between turns with our handlers and without. Two sessions cannot be compared: where their
 * history happens to lie in memory changes Pi's own time by several milliseconds.
 */
export async function turnTimes(preset: string, compactions: number) {
	// A round adds four messages, so the measured turns lie around the stated size.
	const messages = MESSAGES - 4 * (WARM_UP_ROUNDS + ROUNDS / 2);
	const session = addMessages(compactedHistory(compactions, HISTORY.messagesEach), messages);
	const bed = await Bed.open({ ...bedOptionsFor(preset, NEVER_DUE), model: ENDLESS_WINDOW, emitTool: true });
	try {
		const pi = await bed.sdk({ session });
		const nextTurn = await startRun(bed, pi);
		const ours = pi.session.resourceLoader.getExtensions().extensions.at(-1);
		const turns = [new Map(), ours.handlers].map((handlers) => () => {
			ours.handlers = handlers;
			assert.equal(pi.session.extensionRunner.hasHandlers("session_before_compact"), handlers.size > 0);
			return nextTurn();
		});
		await inRounds(WARM_UP_ROUNDS, turns);
		// Many turns take a garbage collection that the provider caused.
		const lowerQuartile = (times: number[]) => times.toSorted((a, b) => a - b)[ROUNDS / 4];
		const [alone, withOurs] = (await inRounds(ROUNDS, turns)).map(lowerQuartile);
		return { alone, added: withOurs - alone };
	} finally {
		await bed.close();
	}
}

export async function benchTurn(): Promise<Report> {
	const results = [];
	for (const preset of PRESETS) {
		const measure = (compactions: number) => inNewProcess(import.meta.filename, turnTimes, preset, compactions);
		results.push({ preset, fresh: await measure(0), long: await measure(HISTORY.compactions) });
	}
	const cell = ({ alone, added }) => `${figure(added, 2)} (${figure(alone, 1)})`;
	const rows = results.map(({ preset, fresh, long }) => ({
		"": preset,
		"No history": cell(fresh),
		[`${figure(HISTORY.compactions * HISTORY.messagesEach)} compacted messages`]: cell(long),
	}));
	const targets = [
		atMost("Added to a turn by the slowest preset", Math.max(...results.map(({ fresh }) => fresh.added)), 2, " ms"),
	];
	return { tables: [{ caption: "Milliseconds added, with Pi's own time in brackets.", rows }], targets };
}
