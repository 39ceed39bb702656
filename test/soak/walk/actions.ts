/** What a user can do. To add something, add an entry to `ACTIONS`, and tell the model what it changes. */
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import * as fc from "fast-check";
import { emit, hold, httpError } from "../../bed/standalone.ts";
import { DRAFT_ACTIONS } from "./drafts.ts";
import { HANDOFF_ACTIONS } from "./handoff.ts";
import { marksIn, written } from "./marks.ts";
import type { Act, Model } from "./model.ts";
import { SETTINGS_ACTIONS } from "./settings-actions.ts";
import { MODELS, PRESETS, type World } from "./world.ts";

export interface Action {
	/** How often it is drawn. 1 unless set. */
	weight?: number;
	argument?: fc.Arbitrary<unknown>;
	applies?(model: Model): boolean;
	/** What it returns goes into the trace. */
	run(world: World, argument): Promise<unknown>;
}

const hasCheckpoint = (model: Model) => model.checkpoint !== undefined;
const fromEnd = (list, back: number) => list.at(-1 - (back % list.length));
const isUser = ({ message, isEarlier }) => message?.role === "user" && !isEarlier;

/** The command may refuse, and then changes nothing. */
async function revise(world: World, act: Act): Promise<string> {
	let answer = "";
	const added = await world.added(async () => {
		answer = await world.command(act.kind);
	});
	for (const entry of added) if (entry.type === "compaction") world.model.did(act, entry);
	return answer;
}

async function changePins(world: World, line: string, act: Act): Promise<void> {
	const added = await world.added(() => world.command(line));
	const stored = added.filter(({ type, customType }) => type === "custom" && customType.endsWith("-pin"));
	assert.notEqual(stored.length, 0, `"${line}" stored nothing`);
	world.model.did(act, stored.at(-1));
}

function pin(world: World): Promise<void> {
	const text = world.models.mark("P");
	return changePins(world, `pin Obey ${text}.`, { kind: "pin", mark: marksIn(text, "P")[0] });
}

async function unpin(world: World): Promise<void> {
	if (world.model.pins.length > 0) await changePins(world, "unpin all", { kind: "unpin", marks: world.model.pins });
}

const INTERRUPTIONS = {
	abort: (world: World) => world.pi.abort(),
	steer: (world: World) => world.pi.steer(`Please do ${world.models.mark("U")} too.`),
	pin,
	unpin,
};

export const ACTIONS: Record<string, Action> = {
	work: {
		weight: 8,
		argument: fc.array(fc.integer({ min: 5, max: 45 }), { maxLength: 4 }),
		run: (world, sizes) => world.ask(...sizes.map((size) => emit(size * 1000))),
	},
	"during a run": {
		weight: 3,
		argument: fc.tuple(fc.constantFrom(...Object.keys(INTERRUPTIONS)), fc.boolean()),
		async run(world, [name, isLastTurn]) {
			const held = hold(isLastTurn ? "Done." : emit(9000));
			const run = world.ask(emit(20_000), held);
			if (await Promise.race([held.request, run])) await INTERRUPTIONS[name](world);
			held.release();
			await run;
		},
	},
	compact: {
		weight: 3,
		argument: fc.constantFrom(undefined, "the tests"),
		run: (world, focus) => world.pi.compact(focus).then(() => "compacted", String),
	},
	"abort a compaction": {
		argument: fc.nat(60),
		async run({ pi }, delayMs) {
			const compacting = pi.compact().then(() => "compacted", String);
			await sleep(delayMs);
			await pi.abort();
			return compacting;
		},
	},
	undo: { weight: 3, applies: hasCheckpoint, run: (world) => revise(world, { kind: "undo" }) },
	redo: { weight: 2, applies: hasCheckpoint, run: (world) => revise(world, { kind: "redo" }) },
	edit: {
		weight: 3,
		argument: fc.tuple(fc.constantFrom("replace", "delete"), fc.nat(5)),
		applies: hasCheckpoint,
		async run(world, [how, back]) {
			const act: Act = { kind: "edit" };
			let typed = "";
			world.pi.answer(({ prefill }) => {
				act.removed = fromEnd(marksIn(prefill, "SE"), back);
				// Pi's own checkpoint shows no logs, and those of earlier ones come back unchanged.
				act.isInHiddenLog = world.models.logged.has(act.removed) && !/^<log\b/m.test(prefill);
				act.reworded = marksIn(
					prefill.split("\n").filter((line) => line.includes(`~${act.removed}~`)),
					"SE",
				);
				if (how === "replace" || !act.removed) typed = world.models.mark("E");
				return act.removed ? prefill.replaceAll(written(act.removed), typed) : `${typed}\n${prefill}`;
			});
			const before = world.model.branch.length;
			const answer = await revise(world, act);
			const stored = world.model.branch.slice(before).find(({ type }) => type === "compaction");
			assert.ok(stored?.summary.includes(typed), `edit did not store the typed text: ${answer}`);
			return `${act.removed} ${typed}`;
		},
	},
	"remove a message": {
		async run({ model, pi, bed }) {
			const entry = model.branch.findLast(isUser);
			const [mark] = marksIn(entry ?? "", "U");
			// A summary or a project state that has taken it in would rightly keep it.
			const copies = model.branch.filter((other) => marksIn(other, "U").includes(mark));
			const isInState = bed.provider.requestsOf("state").some(({ text }) => marksIn(text, "U").includes(mark));
			if (copies.length === 1 && !isInState) await pi.command(`/remove ${entry.id}`);
		},
	},
	pin: { weight: 2, run: pin },
	unpin: { run: unpin },
	"disable or enable": {
		async run(world) {
			world.model.isEnabled = !world.model.isEnabled;
			await world.command(world.model.isEnabled ? "enable" : "disable");
		},
	},
	preset: {
		weight: 2,
		argument: fc.constantFrom(...PRESETS),
		async run(world, preset) {
			world.model.keepsReplies &&= preset !== "extractive";
			await world.command(`preset ${preset}`);
		},
	},
	tree: {
		weight: 3,
		argument: fc.tuple(fc.nat(13), fc.boolean()),
		async run({ pi }, [back, summarize]) {
			const isStop = (entry) => isUser(entry) || entry.message?.stopReason === "stop" || entry.type === "compaction";
			const target = fromEnd((await pi.entries()).filter(isStop), back);
			await pi.command(`/go ${target.id} ${summarize}`);
			return target.message?.role ?? target.type;
		},
	},
	fork: {
		argument: fc.nat(3),
		applies: ({ branch }) => branch.filter(isUser).length > 1,
		run: ({ model, pi }, back) =>
			pi.send({ type: "fork", entryId: fromEnd(model.branch.filter(isUser).slice(1), back).id }).then(() => ""),
	},
	restart: {
		async run(world) {
			world.pi = await world.pi.restart();
		},
	},
	model: {
		argument: fc.constantFrom(...MODELS),
		run: ({ pi }, name) => pi.setModel(...name.split("/")).then(() => ""),
	},
	"summaries fail": {
		argument: fc.integer({ min: 1, max: 6 }),
		async run({ models }, count) {
			models.faults = count;
		},
	},
	"the agent's request fails": {
		argument: fc.constantFrom(500, 429, 0),
		run: (world, status) => world.ask(emit(9000), status ? httpError(status) : { text: "Half", drop: "mid-stream" }),
	},
	...HANDOFF_ACTIONS,
	"let a draft finish": { run: () => sleep(300) },
	...DRAFT_ACTIONS,
	...SETTINGS_ACTIONS,
};
