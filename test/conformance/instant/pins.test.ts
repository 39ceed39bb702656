import { expect, test } from "vitest";
import { createBed } from "../../bed/index.ts";

const instant = { smartCompaction: { preset: "instant" }, settings: { compaction: { keepRecentTokens: 200 } } };

test("a pin reaches the agent at once, survives a restart, and stays until it is unpinned", async () => {
	const bed = await createBed(instant);
	bed.provider.agent.always("Done. ".repeat(200));
	const first = await bed.rpc();
	expect(await first.command("/smart-compaction pin Never push.")).toContain("Pinned as 1");
	await first.command("/smart-compaction pin Use tabs.");
	expect(bed.provider.requests).toEqual([]);
	await first.prompt("Hello");
	expect(bed.provider.lastRequest("agent").text).toContain("Never push.");

	const pi = await first.restart();
	await pi.compact();
	expect((await pi.compactions())[0]?.summary).toMatch(/## Pinned rules[\s\S]*Never push\.\n.*Use tabs\./);

	expect(await pi.command("/smart-compaction unpin 1")).toContain("Unpinned 1");
	await pi.prompt("Again");
	expect(bed.provider.lastRequest("agent").text).toMatch(/no longer applies\.\n.*Never push\./);
	await pi.compact();
	expect((await pi.compactions())[1]?.summary).not.toContain("Never push.");
	const listing = await pi.command("/smart-compaction pins");
	expect(listing).toMatch(/\[pin 2 · .*] Use tabs\./);
	expect(listing).not.toContain("Never push.");
});

test("a pin that cannot fit, an empty one and an unknown number are refused", async () => {
	const bed = await createBed({ ...instant, model: { contextWindow: 8000, maxTokens: 1000 } });
	const pi = await bed.sdk({ ui: true });
	await pi.command("/smart-compaction pin Never push.");
	expect(await pi.command(`/smart-compaction pin ${"rule ".repeat(200)}`)).toMatch(
		/Not pinned: it is \d+ characters over/,
	);
	expect(await pi.command("/smart-compaction pin")).toContain("Give the text");
	expect(await pi.command("/smart-compaction pin Never push.")).toContain("already");
	expect(await pi.command("/smart-compaction unpin 9")).toContain("Give the number of a pin (1)");
	expect(await pi.command("/smart-compaction unpin all")).toContain("Unpinned 1.");
	expect(await pi.command("/smart-compaction pins")).toContain("Nothing is pinned");
});
