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
