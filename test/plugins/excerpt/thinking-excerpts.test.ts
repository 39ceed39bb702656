import { expect, test } from "vitest";
import { compact, conversation } from "../../../src/testing/index.ts";

const chat = () => conversation({ cwd: "/no/such/project" }).user("Go");
const long = (label, chars = 40_000) => `${label}-START ${"0123456789".repeat(chars / 10)} ${label}-END`;

test("thinking keeps 2,000 characters at each end in the 14 newest messages, and 1,000 in older ones", async () => {
	const history = chat();
	for (let n = 1; n <= 15; n++) history.thinking(long(`T${n}`));
	const thoughts = (await compact(history)).items.filter(({ kind }) => kind === "thinking");
	const ends = thoughts.map(({ text }) => text.split(/\n\[….*…\]\n/).map((end) => end.length));
	expect(ends).toEqual([[1000, 1000], ...Array(14).fill([2000, 2000])]);
});
