import { expect, test } from "vitest";
import { createBed, emit } from "../../bed/index.ts";

test("compacts on request without a single request, and the agent goes on from it", async () => {
	const bed = await createBed({ smartCompaction: { preset: "extractive" } });
	const pi = await bed.rpc({ session: bed.generate({ tokens: 60_000 }) });
	await pi.compact("the importer");
	expect(bed.provider.requests).toEqual([]);

	await pi.prompt("Go on.");
	const { text } = bed.provider.lastRequest("agent");
	expect(text).toMatch(/This checkpoint is extractive[\s\S]*## 6\. Resume anchor[\s\S]*checkpoint] the importer/);
});

test("a long run on a small window compacts again and again, and finishes", async () => {
	const bed = await createBed({
		smartCompaction: { preset: "extractive" },
		model: { contextWindow: 16_000, maxTokens: 1000 },
		settings: { compaction: { keepRecentTokens: 1000, reserveTokens: 4000 } },
	});
	bed.provider.agent.queue(...Array.from({ length: 25 }, () => emit(6000)), "Finished.");
	const pi = await bed.sdk();

	expect(await pi.prompt("Emit it all.")).toBe("Finished.");
	expect((await pi.compactions()).length).toBeGreaterThan(2);
	expect(bed.provider.requests.filter(({ kind, refusal }) => kind !== "agent" || refusal)).toEqual([]);
	expect(bed.provider.lastRequest("agent").text).toContain("current] Emit it all.");
});
