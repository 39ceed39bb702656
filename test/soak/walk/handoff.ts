/** The walk's commands that reach beyond one session. */
import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import * as fc from "fast-check";
import type { Action } from "./actions.ts";
import { marksIn } from "./marks.ts";

export const HANDOFF_ACTIONS: Record<string, Action> = {
	handoff: {
		weight: 2,
		argument: fc.boolean(),
		async run(world, deletesSource) {
			await world.sync();
			const { branch } = world.model;
			const from = (await world.pi.state()).sessionFile;
			const answer = await world.command("handoff the tests");
			if ((await world.pi.state()).sessionFile === from) return answer;
			world.model.handedOff(branch, (await world.pi.compactions())[0]);
			if (deletesSource) rmSync(from);
			return "handed off";
		},
	},
	"search all sessions": {
		async run(world) {
			const own = marksIn(await world.pi.entries().then((all) => all.filter(({ message }) => message)), "U");
			const mark = world.model.said.findLast((one) => own.includes(one));
			const answer = await world.command(`recall --all ${mark ?? "nothing"}`);
			if (mark && !answer.includes("has no subcommand")) assert.ok(marksIn(answer, "U").includes(mark), answer);
		},
	},
};
