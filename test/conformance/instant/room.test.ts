// The checkpoint's size, and the start that follows it.
import { expect, test } from "vitest";
import { createBed, emit, logIfAsked, summaryText } from "../../bed/index.ts";

const words = (count, seed) =>
	Array.from({ length: count }, (_, n) => `${(n * 7919 + seed).toString(36)}${n % 15 ? " " : "\n"}`).join("");

async function longSession(rounds, options) {
	const bed = await createBed({ ...options, smartCompaction: { preset: "instant", ...options.smartCompaction } });
	bed.provider.summary.always(
		(request) => summaryText() + logIfAsked(request, words(3000, bed.provider.requests.length)),
	);
	const pi = await bed.sdk({ ui: true });
	for (let round = 0; round < rounds; round++) {
		bed.provider.agent.queue(...Array(11).fill(emit(8000)), words(800, round));
		await pi.prompt(words(400, round));
		await pi.compact().catch(() => {});
	}
	const start = 1000 * Number(/Prepare ahead: from ([\d.]+)k/.exec(await pi.command("/smart-compaction"))[1]);
	return { pi, start, checkpoints: await pi.compactions() };
}

test("the start moves up by as much as the checkpoint passes 10,000 tokens, unless the user has set one", async () => {
	const { pi, start, checkpoints } = await longSession(5, { model: { contextWindow: 1_000_000 } });
	const tokens = checkpoints.at(-1).summary.length / 4;
	expect(tokens).toBeGreaterThan(20_000);
	expect(Math.abs(start - (110_000 + tokens))).toBeLessThan(1000);
	expect(await pi.command("/smart-compaction prepare-at 120k")).toContain("from 120k");
	expect(await pi.command("/smart-compaction prepare-at auto")).not.toContain("from 120k");
});

test.each([
	["a low start", { model: { contextWindow: 1_000_000 }, smartCompaction: { prepareAtTokens: 50_000 } }],
	["a low threshold", { smartCompaction: { thresholdMode: "hard", hardLimitTokens: 60_000 } }],
	["a window of 64k", { model: { contextWindow: 64_000 } }],
])("with %s, the checkpoint and the kept messages stay within three fifths of the start", async (_what, options) => {
	const { start, checkpoints } = await longSession(6, options);
	const sizes = checkpoints.map(({ details }) => details.pipeline.tokensAfter);
	// Those figures include the system prompt.
	expect(Math.max(...sizes)).toBeLessThanOrEqual(start * 0.6 + 1300);
	expect(Math.max(...sizes)).toBeGreaterThan(start * 0.45);
});
