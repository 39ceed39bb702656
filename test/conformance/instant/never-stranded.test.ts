import { expect, test } from "vitest";
import { createBed, httpError, summaryText } from "../../bed/index.ts";

const instant = { smartCompaction: { preset: "instant" }, settings: { compaction: { keepRecentTokens: 200 } } };
const LONG_ANSWER = "Done. ".repeat(200);
const NO_CREDIT = httpError(429, "Out of credit", "insufficient_quota");

test("an overflow with no summarizer recovers, and the next compaction summarizes that span", async () => {
	const bed = await createBed(instant);
	const session = bed.session().user("Never push.").assistant(LONG_ANSWER);
	const pi = await bed.rpc({ session });
	bed.provider.summary.queue(summaryText({ goal: "Written by the model." }));
	await pi.compact();
	bed.provider.agent.queue({ text: `${"Filler. ".repeat(5000)}A detail deep inside. ${"Filler. ".repeat(5000)}` });
	await pi.prompt("Explain it all.");
	bed.provider.agent.queue(LONG_ANSWER);
	await pi.prompt("And briefly?");

	bed.provider.summary.always(NO_CREDIT);
	bed.provider.options.contextWindow = 15_000;
	bed.provider.agent.queue("Recovered. ".repeat(100));
	expect(await pi.prompt("Next step.")).toContain("Recovered.");
	await pi.waitForNotification(/Out of credit.*extractive/);
	const { text } = bed.provider.lastRequest("agent");
	expect(text).toMatch(/This checkpoint is extractive[\s\S]*Written by the model\.[\s\S]*Never push\./);
	expect(text).not.toContain("A detail deep inside.");

	bed.provider.options.contextWindow = undefined;
	await pi.setModel("loop", "main");
	bed.provider.summary.always(summaryText({ goal: "Caught up." }));
	await pi.compact();
	const sent = bed.provider.lastRequest("summary").text;
	expect(sent).toMatch(/Written by the model\.[\s\S]*A detail deep inside\./);
	expect(sent).not.toContain("extractive");
	expect((await pi.compactions()).at(-1)?.summary).toMatch(/^A model wrote[\s\S]*Caught up\./);
});

test("with room left, a failed compaction is cancelled and nothing is committed", async () => {
	const bed = await createBed(instant);
	bed.provider.summary.always(NO_CREDIT);
	const pi = await bed.sdk({ session: bed.session().user("Hello").assistant(LONG_ANSWER) });
	await expect(pi.compact()).rejects.toThrow(/cancel/i);
	expect(await pi.compactions()).toEqual([]);
});
