/** One short walk from each preset. The soak takes many longer ones. */
import { expect, test } from "vitest";
import { walk } from "./walk/walk.ts";

test.each([1, 2, 3, 4, 5])("the random walk of seed %i keeps every invariant", async (seed) => {
	const trace = await walk(seed, { steps: 20 });
	expect(trace.length).toBeGreaterThan(15);
});
