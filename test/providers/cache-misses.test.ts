import { expect, test } from "vitest";
import { createBed, emit, type Reply } from "../bed/index.ts";

const THOUGHTFUL_RUN: Reply[] = Array(5).fill({ ...emit(48_000), thinking: "Next." });

/** No rule knows that this model drops its thinking, so its first cached request misses. */
async function afterMiss(answer?: Reply) {
	const models = [{ provider: "loop", id: "second" }];
	const bed = await createBed({
		api: "openai-responses",
		models,
		thinking: "low",
		provider: { dropsEarlierThinking: true },
	});
	const pi = await bed.sdk({ ui: true });
	const runAndCompact = async (session = pi, replies = THOUGHTFUL_RUN) => {
		bed.provider.agent.queue(...replies);
		await session.prompt("Work");
		await session.compact();
		return (await session.compactions()).at(-1).details.cachedRequest;
	};
	if (answer) bed.provider.summary.queue(answer);
	return { pi, runAndCompact, first: await runAndCompact() };
}

const SKIPPED = { used: false, reason: expect.stringContaining("missed the cache") };

test("a reported cache miss is not repeated, also after a restart", async () => {
	const { pi, runAndCompact, first } = await afterMiss();
	expect(first).toMatchObject({ used: true, cacheMiss: true });
	expect(await runAndCompact()).toEqual(SKIPPED);
	expect(await runAndCompact(await pi.restart())).toEqual(SKIPPED);
});

test("nor is one whose answer was of no use", async () => {
	const { runAndCompact, first } = await afterMiss("Not six sections");
	expect(first.used).toBe(false);
	expect(await runAndCompact()).toEqual(SKIPPED);
});

test("it says nothing of another model", async () => {
	const { pi, runAndCompact } = await afterMiss();
	await pi.setModel("loop", "second");
	expect(await runAndCompact()).toMatchObject({ used: true });
});

test("the cached request is still sent where the transcript is dearer than the part that missed", async () => {
	const bed = await createBed({ settings: { compaction: { keepRecentTokens: 500 } } });
	const session = bed.session().user("Start.").assistant("Started.");
	const cachedRequest = { used: true, input: 6000, cacheRead: 4000, cacheMiss: true };
	session.compaction("Earlier work.", { details: { cachedRequest } });
	const pi = await bed.sdk({ session });
	for (const topic of ["first", "second", "third"]) await pi.prompt(`A rule about the ${topic} topic. `.repeat(1000));
	await pi.prompt("One more rule. ".repeat(200));
	await pi.compact();
	expect((await pi.compactions()).at(-1).details.cachedRequest).toMatchObject({ used: true });
});

test("it is tried again after two compactions, and after four if it misses again", async () => {
	const { runAndCompact } = await afterMiss();
	const tried = [];
	for (let count = 0; count < 8; count++) tried.push((await runAndCompact()).used);
	expect(tried).toEqual([false, false, true, false, false, false, false, true]);
});
