/** Drafts that outlive their Pi. */
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { emit } from "../../bed/standalone.ts";
import type { Action } from "./actions.ts";
import type { World } from "./world.ts";

const dataOf = (entries, type: string) => entries.flatMap(({ customType, data }) => (customType === type ? data : []));
const isReady = async (world: World) => (await world.command("")).includes("a draft is ready");

export const DRAFT_ACTIONS: Record<string, Action> = {
	"restart with a draft": {
		weight: 2,
		async run(world) {
			await world.command("prepare-at 8k");
			const added = await world.added(() => world.ask(emit(30_000)));
			world.model.wasCramped ||= added.some(({ type }) => type === "compaction");
			await sleep(500);
			const wasReady = await isReady(world);
			await world.command("prepare-at auto");
			world.pi = await world.pi.restart();
			if (wasReady) assert.ok(await isReady(world), "the draft did not outlive the restart");
			const fates = dataOf(await world.pi.entries(), "pi-compaction-draft-fate").flatMap(({ draft }) => draft ?? []);
			assert.equal(new Set(fates).size, fates.length, "a draft has two fates");
			return wasReady ? "it was ready" : "none was ready";
		},
	},
};
