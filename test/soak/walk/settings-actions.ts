/** Settings by model and by project, and `stats`. */
import assert from "node:assert/strict";
import * as fc from "fast-check";
import type { Action } from "./actions.ts";
import { MODELS } from "./world.ts";

export const SETTINGS_ACTIONS: Record<string, Action> = {
	"project settings": {
		argument: fc.tuple(fc.constantFrom(...MODELS), fc.integer({ min: 60, max: 95 }), fc.boolean()),
		async run(world, [name, thresholdPercent, isTrusted]) {
			world.bed.write(".pi/smart-compaction.json", JSON.stringify({ models: { [name]: { thresholdPercent } } }));
			await world.command(isTrusted ? "trust" : "untrust");
			const { model } = await world.pi.state();
			const inForce = isTrusted && `${model.provider}/${model.id}` === name ? thresholdPercent : 95;
			assert.match(await world.command("pipeline"), new RegExp(`thresholdPercent = ${inForce} `));
		},
	},
	stats: {
		async run(world) {
			// A draft may be billed at any moment.
			const before = (await world.pi.stats()).cost;
			const shown = await world.command("stats");
			const after = (await world.pi.stats()).cost;
			const [, session, project] = /Whole bill +\$(\S+) +\$(\S+)/.exec(shown).map(Number);
			assert.ok(session >= before - 0.006 && session <= after + 0.006 && project >= session, shown);
			assert.doesNotMatch(shown, /NaN|undefined|Skipped|could not price/);
		},
	},
};
