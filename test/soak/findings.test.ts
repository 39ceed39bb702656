/** What the soak has found, each as a quick test. */
import { expect, test } from "vitest";
import { createBed } from "../bed/index.ts";

test("the next prompt is answered after a compaction has interrupted another", async () => {
	const bed = await createBed();
	const pi = await bed.rpc({ session: bed.generate({ tokens: 40_000 }) });
	bed.provider.summary.queue({ hang: true });
	const first = pi.compact();
	await bed.provider.waitForRequest("summary");
	await Promise.allSettled([first, pi.compact()]);
	expect(await pi.prompt("Go on.")).toBe("Done.");
});

test("project-state does not take a refusal for its handover", async () => {
	const settings = { compaction: { keepRecentTokens: 200 } };
	const bed = await createBed({ settings, smartCompaction: { preset: "project-state" } });
	bed.provider.agent.always("Done. ".repeat(200));
	bed.provider.summary.queue("I cannot write that.");
	const pi = await bed.sdk({ ui: true });
	for (const prompt of ["One.", "Two."]) await pi.prompt(prompt);
	const { summary } = await pi.compact();
	expect(bed.provider.requestsOf("summary")).toHaveLength(1);
	expect(summary).toContain("Summarized by Pi.");
	expect(summary).not.toContain("I cannot");
});
