import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { afterAll, expect, onTestFinished } from "vitest";
import { type BedOptions, createBed, emit, type RecordedRequest, type Reply, summaryText } from "../bed/index.ts";

if (!process.env.NEIGHBOUR_MODULES) throw new Error("Run these tests with `npm run test:neighbours`.");
const MODULES = resolve(process.env.NEIGHBOUR_MODULES);
const LIMIT = 50_000;
const SUMMARY = "What came before is summarized here.";

// Neighbours keep logs and runs in the temporary folder. The tests share one, for the compile caches in it.
const SCRATCH = mkdtempSync(join(tmpdir(), "pi-neighbours-"));
afterAll(() => rmSync(SCRATCH, { recursive: true, force: true, maxRetries: 3 }));

interface Setup {
	name: string;
	options: BedOptions;
	/** Where the neighbour loads, relative to our extension. */
	place: "before" | "after";
	/** The reason that our checkpoint records. Pi's own summary has none. */
	reason?: string;
}

const PRESETS = [
	{ preset: "default", settings: { thresholdMode: "hard", hardLimitTokens: LIMIT }, reason: "threshold" },
	{ preset: "instant", settings: { prepareAtTokens: LIMIT }, reason: "background" },
];

/** The control comes first: what a test expects of all, it expects because Pi alone does it. */
export const SETUPS: Setup[] = [
	{
		name: "with Pi alone",
		options: { extension: false, settings: { compaction: { reserveTokens: 200_000 - LIMIT } } },
		place: "before",
	},
	...PRESETS.flatMap(({ preset, settings, reason }) =>
		(["before", "after"] as const).map((place) => ({
			name: `loaded ${place} our ${preset} preset`,
			options: { smartCompaction: { preset, ...settings } },
			place,
			reason,
		})),
	),
];

/** Starts Pi with one installed neighbour. `subagent` answers the requests of any agent but the main one. */
export async function start(setup: Setup, neighbour: string, more: BedOptions & { subagent?: Reply } = {}) {
	const bed = await createBed({ ...setup.options, [setup.place]: [join(MODULES, neighbour)], ...more });
	bed.env.TMPDIR = SCRATCH;
	const pi = await bed.rpc();
	// In good order, so that the neighbour stops what it started.
	onTestFinished(async () => void (await pi.close()));

	const isMain = ({ kind, tools }: RecordedRequest) => kind === "agent" && tools.includes("emit");
	const replies: Reply[] = [];
	bed.provider.summary.always(summaryText({ goal: SUMMARY }));
	bed.provider.agent.always((request) => (isMain(request) ? replies.shift() : more.subagent) ?? "Done.");

	let turns = 0;
	const fillUntilCompacted = (request: RecordedRequest) => {
		if (request.text.includes(SUMMARY) || ++turns > 12) return replies.shift() ?? "Done.";
		replies.unshift(fillUntilCompacted);
		// The delay gives a draft the time to finish.
		return { ...emit(32_000), delayMs: 200 };
	};

	return {
		bed,
		pi,
		lastRequest: () => bed.provider.lastRequest(isMain),
		nextRequestWith: (text: string) =>
			bed.provider.nextRequest((request) => isMain(request) && request.text.includes(text)),

		/** One run: the calls `before`, work until a compaction has replaced them, the calls `after`. Gives their results. */
		async runAcrossCompaction(before: Reply[], after: Reply[] = []) {
			replies.push(...before, fillUntilCompacted, ...after);
			expect(await pi.prompt("Work.")).toBe("Done.");

			expect(pi.eventsOf("agent_start")).toHaveLength(1);
			expect(pi.eventsOf("compaction_end")).toMatchObject([{ reason: "threshold", aborted: false }]);
			const compactions = await pi.compactions();
			expect(compactions.map(({ details }) => details.pipeline?.reason)).toEqual([setup.reason]);

			const results = pi.eventsOf((event) => event.type === "tool_execution_end" && event.toolName !== "emit");
			expect(results.filter(({ isError }) => isError)).toEqual([]);
			const sent = bed.provider.lastRequest(isMain).messages.flatMap(({ toolResults }) => toolResults);
			const stillSent = results.flatMap(({ toolCallId }) => sent.filter(({ id }) => id === toolCallId));
			expect(stillSent.map(({ id }) => id)).toEqual(results.slice(before.length).map(({ toolCallId }) => toolCallId));
			return { checkpoint: compactions[0].summary, results: stillSent.map(({ text }) => text) };
		},

		expectNoComplaints() {
			expect(pi.extensionErrors).toEqual([]);
			expect(pi.notifications.filter(({ level }) => level !== "info")).toEqual([]);
			expect(bed.provider.requests.filter(({ refusal }) => refusal)).toEqual([]);
		},
	};
}
