// Our calls get what Pi's own summarizer gets.
import { expect, test } from "vitest";
import { createBed, hold, httpError, summaryText } from "../bed/index.ts";

const HOOK = `export default (pi) => pi.on("before_provider_headers", ({ headers }) => { headers["x-team"] = "blue"; });`;

async function start(options) {
	const bed = await createBed(options);
	return { bed, pi: await bed.sdk({ session: bed.generate({ tokens: 30_000 }), ui: true }) };
}

test.each([
	["the session's provider", undefined, "blue"],
	["no other provider", { model: "other/helper" }, undefined],
])("header hooks run for %s", async (_whom, smartCompaction, header) => {
	const { bed, pi } = await start({ before: [HOOK], smartCompaction });
	await pi.compact();
	await pi.prompt("Go on");
	const [summary, turn] = bed.provider.requests;
	expect([summary.headers["x-team"], turn.headers["x-team"]]).toEqual([header, "blue"]);
	expect(summary.headers["user-agent"]).toBe(turn.headers["user-agent"]);
});

test("a passing error is retried as Pi's settings say, before it costs a rung", async () => {
	const { bed, pi } = await start({ settings: { retry: { enabled: true, baseDelayMs: 5, maxRetries: 3 } } });
	bed.provider.summary.queue(...Array(3).fill(httpError(529, "Overloaded")));
	expect((await pi.compact()).details.pipeline.source).toBe("transcript");
	expect(bed.provider.requests).toHaveLength(4);
});

test.each(["default", "instant"])("under %s, an outage is waited for once, not at every rung", async (preset) => {
	const settings = { retry: { enabled: true, baseDelayMs: 5, maxRetries: 3 } };
	const { bed, pi } = await start({ settings, thinking: "high", smartCompaction: { preset } });
	bed.provider.summary.always(httpError(529, "Overloaded"));
	await expect(pi.compact()).rejects.toThrow();
	expect(bed.provider.requests.length).toBeLessThanOrEqual(4 + 2);
	expect(await pi.compactions()).toEqual([]);
});

test("Escape ends the wait for a retry", async () => {
	const { bed, pi } = await start({ settings: { retry: { enabled: true, baseDelayMs: 600_000 } } });
	const refusal = hold(httpError(529, "Overloaded"));
	bed.provider.summary.queue(refusal, summaryText());
	const compacting = pi.compact();
	refusal.release();
	await pi.waitForEvent(({ statusText }) => /retry/i.test(statusText ?? ""));
	pi.session.abortCompaction();
	await expect(compacting).rejects.toThrow("cancelled");
	expect(bed.provider.requests).toHaveLength(1);
});

test("a dead stream is waited for twice at most", async () => {
	const { bed, pi } = await start({ thinking: "high", settings: { httpIdleTimeoutMs: 300 } });
	await pi.prompt("Warm the cache");
	bed.provider.summary.always({ hang: true });
	await expect(pi.compact()).rejects.toThrow();
	expect(bed.provider.requestsOf("summary")).toHaveLength(2);
});
