import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { TEMPLATES } from "./server.ts";
import { startSession } from "./session.ts";

/** Steps that take Pi alone through one compaction, and through two. */
const ONE_WINDOW = 36;
const TWO_WINDOWS = 56;
/** Ends past the size at which `instant` drafts, and short of Pi's threshold. */
const RUN_TO_DRAFT = 32;

async function summaryTokens(template: string, steps: number, preset?: string): Promise<number> {
	const { pi, proxy, work } = await startSession(template, preset);
	expect(await work(steps)).toBe("Done.");
	expect(await pi.compactions()).not.toEqual([]);
	expect(proxy.log.items.filter(({ status }) => status !== 200)).toEqual([]);
	return proxy.of("summary").reduce((sum, { processed }) => sum + processed, 0);
}

test.for([
	["dropsThinking", TWO_WINDOWS, ["default", "instant"], 1],
	["keepsThinking", ONE_WINDOW, ["default"], 0.08],
] as const)(
	"tokens processed for summaries with the template %s",
	async ([name, steps, presets, most], { annotate }) => {
		const alone = await summaryTokens(TEMPLATES[name], steps);
		for (const preset of presets) {
			const ours = await summaryTokens(TEMPLATES[name], steps, preset);
			await annotate(`${preset}: ${ours} against Pi's ${alone}, ${(ours / alone).toFixed(3)}×`);
			expect(ours / alone).toBeLessThanOrEqual(most);
		}
	},
);

test.for([
	["writing", 0],
	["still reading", 14_000],
] as const)(
	"a draft starts after the run, and gives way to the next prompt while %s",
	async ([, reads], { annotate }) => {
		const { proxy, work } = await startSession(TEMPLATES.keepsThinking, "instant");
		proxy.summaryLoad = { reads, writes: 8000 };
		expect(await work(RUN_TO_DRAFT)).toBe("Done.");
		const draft = await proxy.log.waitFor(({ kind }) => kind === "summary");
		expect(proxy.log.items.indexOf(draft)).toBe(RUN_TO_DRAFT + 1);

		await sleep(1000);
		const promptedAt = performance.now();
		expect(await work(1)).toBe("Done.");
		const [, ...later] = proxy.of("agent");
		await annotate(`the prompt went out after ${Math.round(later[RUN_TO_DRAFT].startedAt - promptedAt)} ms`);
		expect(draft.status).toBeUndefined();
		expect(later.filter(({ status, processed }) => status !== 200 || processed > 2000)).toEqual([]);
	},
);
