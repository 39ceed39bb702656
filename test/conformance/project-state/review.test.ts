import { expect, test } from "vitest";
import { add, compact, edits, kinds, RULE, section, stored, turn, withRule } from "./support.ts";

/** They get the ids f2, f3 and so on, and take 300 characters each. */
const facts = (count: number) => Array.from({ length: count }, (_, n) => add("fact", `Fact ${n} `.padEnd(297, "x")));
const closing = (count: number) => Array.from({ length: count }, (_, n) => ({ op: "resolve", id: `f${n + 2}` }));
const isReview = ({ lastText }) => lastText.includes("Review it");

test("the state is reviewed past 24,000 characters, and not before", async () => {
	const { bed, pi } = await withRule();
	bed.provider.state.queue(edits(...facts(79)), edits(...facts(2)), edits(...closing(60)));

	await turn(pi, "Learn much.");
	expect(bed.provider.requestsOf(isReview)).toEqual([]);
	expect(await turn(pi, "Learn more.")).toContain("23 open");

	const [review] = bed.provider.requestsOf(isReview);
	expect(review.usage.cacheRead).toBeGreaterThan(0);
	expect(review.lastText).not.toContain(RULE);
	expect((await stored(pi)).at(-1).items).toHaveLength(60);
	const { summary } = await compact(pi);
	expect(summary).toContain("Fact 60 ");
	expect(summary).not.toContain("Fact 59 ");
});

test("a review that touches a rule is refused whole, and is not repeated until the state has grown", async () => {
	const { bed, pi, ruleId } = await withRule();
	bed.provider.state.queue(edits(...facts(90)), edits(...closing(60), { op: "resolve", id: ruleId }));

	expect(await turn(pi, "Learn much.")).toContain("92 open (rules: 1)");
	await turn(pi, "Go on with it.");
	expect(bed.provider.requestsOf(isReview)).toHaveLength(1);

	bed.provider.state.queue(edits(...facts(30)));
	await turn(pi, "Learn more.");
	expect(bed.provider.requestsOf(isReview)).toHaveLength(2);
});

test("on a small window the rendered state is bounded, keeps rules and open work, and says what it left out", async () => {
	const { bed, pi } = await withRule({
		model: { contextWindow: 16_000, maxTokens: 8000 },
		settings: { compaction: { keepRecentTokens: 500, reserveTokens: 2000 } },
	});
	bed.provider.state.queue(edits(...facts(60)));
	await turn(pi, "Learn much.");

	const checkpoint = await compact(pi);

	expect(kinds(bed)).not.toContain("summary");
	expect(checkpoint.summary.length).toBeLessThan(8000);
	expect(checkpoint.summary).toMatch(/Port the parser[\s\S]*Fact 59 [\s\S]*\(\d+ more items left out/);
	expect(section(checkpoint, "rules")).toContain(RULE);
});
