import { afterEach, expect, test, vi } from "vitest";
import { createBed, emit, hold, httpError, summaryText } from "../../bed/index.ts";

afterEach(() => vi.useRealTimers());

/** A session over Pi's threshold. */
async function start() {
	const bed = await createBed({ settings: { compaction: { reserveTokens: 170_000 } } });
	const pi = await bed.sdk({ session: bed.generate({ tokens: 40_000 }), ui: true });
	return { bed, pi };
}

/** Its first compaction has failed, and the summarizer works again. */
async function paused() {
	const { bed, pi } = await start();
	bed.provider.summary.queue(httpError(401));
	await pi.prompt("Work");
	expect(await pi.compactions()).toEqual([]);
	return { bed, pi };
}

test("the pause after a failure ends by itself, and doubles after the next", async () => {
	const { bed, pi } = await paused();
	bed.provider.summary.queue(httpError(401));
	vi.setSystemTime(Date.now() + 31_000);
	await pi.prompt("More");
	const pauses = pi.notifications.flatMap(({ message }) => /pauses for (\d+) s/.exec(message)?.[1] ?? []);
	expect(pauses).toEqual(["30", "60"]);
});

test.each([
	["a change of model", ({ pi }) => pi.setModel("other", "helper")],
	["a change of settings", ({ pi }) => pi.command("/compaction-model other/helper")],
	["an overflow", ({ bed }) => bed.provider.agent.queue(httpError(400, "prompt is too long: 210000 tokens > 200000"))],
])("%s ends the pause", async (_case, act) => {
	const setup = await paused();
	await act(setup);
	expect(await setup.pi.prompt("More")).toBe("Done.");
	expect(await setup.pi.compactions()).toHaveLength(1);
});

test("after Escape, Pi's threshold is not answered again until the run has ended", async () => {
	const { bed, pi } = await start();
	const held = hold(summaryText());
	bed.provider.summary.queue(held);
	bed.provider.agent.queue(emit(100), emit(100));
	const working = pi.prompt("Work");
	await held.request;
	pi.session.abortCompaction();
	await working;
	expect(bed.provider.requestsOf("summary")).toHaveLength(1);

	await pi.prompt("More");
	expect(await pi.compactions()).toHaveLength(1);
});
