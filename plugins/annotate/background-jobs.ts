import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { Type } from "typebox";
import { definePlugin, type Host, type Run } from "../../src/index.ts";
import { entriesFor, type Live, listen } from "./background-jobs/history.ts";
import type { Job } from "./background-jobs/job.ts";
import { HEADINGS, listJobs } from "./background-jobs/sections.ts";
import { adapterJobs, reportedJobs } from "./background-jobs/sources.ts";
import { SUBAGENT_ADAPTERS } from "./background-jobs/subagent-adapters.ts";
import { TERMINAL_ADAPTERS } from "./background-jobs/terminal-adapters.ts";

const ADAPTERS = [...TERMINAL_ADAPTERS, ...SUBAGENT_ADAPTERS];
const BUDGET_SHARE = 0.01;

function liveOf({ events }: ExtensionAPI, { startedAt }: Host): Live {
	return { events, startedAt, heard: new Map(ADAPTERS.map((adapter) => [adapter, listen(events, adapter)])) };
}

/** Lists the running background terminals, and the background subagents that have not reported back. */
export default definePlugin({
	name: "background-jobs",
	options: Type.Object({
		terminals: Type.Boolean({ default: true, description: "Whether terminals are listed." }),
		subagents: Type.Boolean({ default: true, description: "Whether subagents are listed." }),
		timeoutMs: Type.Integer({ default: 500, minimum: 1, description: "How long a source has to answer." }),
	}),
	apply(hooks, { terminals, subagents, timeoutMs }) {
		hooks.connect.tap((_pi, host) => void host.shared(liveOf));
		const jobsOf = async (run: Run): Promise<Job[]> => {
			const entries = entriesFor(ADAPTERS, run.session.branch);
			const inquiry = { run, entries, live: run.host?.shared(liveOf), timeoutMs };
			const answers = [reportedJobs(inquiry), ...ADAPTERS.map((adapter) => adapterJobs(adapter, inquiry))];
			return (await Promise.all(answers)).flat();
		};
		const needs = (run: Run): number => run.room(BUDGET_SHARE, 4000);
		for (const kind of [terminals && "terminal", subagents && "subagent"] as const) {
			if (!kind) continue;
			const { id, title } = HEADINGS[kind];
			hooks.section({ id, title, rank: 40, needs, whole: true }, async (run, room) =>
				listJobs(kind, await run.shared(jobsOf), room),
			);
		}
	},
});
