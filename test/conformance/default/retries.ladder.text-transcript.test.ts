import { describe, expect, test } from "vitest";
import { compact, conversation, sixSections } from "../../../src/testing/index.ts";
import { APIS, createBed, emit, hold, httpError, summaryText } from "../../bed/index.ts";

async function start(options = {}) {
	const bed = await createBed(options);
	const pi = await bed.sdk({ session: bed.generate({ tokens: 40_000 }), ui: true });
	return { bed, pi, sent: () => bed.provider.requestsOf("summary") };
}

const rungOf = ({ provider, thinking, messages }) =>
	`${provider} ${thinking?.type === "enabled" ? thinking.budget_tokens : "off"} ${messages.length > 1 ? "structured" : "text"}`;

describe("the ladder", () => {
	test("goes from the structured tail to text to thinking off", async () => {
		const { bed, pi, sent } = await start({ thinking: "low" });
		bed.provider.summary.queue(httpError(500), "Not six sections");
		await pi.compact();
		expect(sent().map(rungOf)).toEqual(["loop 2048 structured", "loop 2048 text", "loop off text"]);
		expect((await pi.compactions())[0].details.attempts).toBe(3);
	});

	test("uses the configured model and level, then ends on the session's model", async () => {
		const { bed, pi, sent } = await start({
			thinking: "low",
			smartCompaction: { model: "other/helper", thinkingLevel: "medium" },
		});
		bed.provider.summary.queue(httpError(500), httpError(429));
		await pi.compact();
		expect(sent().map(rungOf)).toEqual(["other 8192 text", "other off text", "loop off text"]);
	});

	test("falls back to the session's model, with a warning, if Pi does not know the configured one", async () => {
		const { pi, sent } = await start({ smartCompaction: { model: "gone/model" } });
		await pi.compact();
		expect(sent().map(rungOf)).toEqual(["loop off text"]);
		await pi.waitForNotification(/does not know the compaction model gone\/model/);
	});

	test.each(
		APIS.flatMap((api) => [
			[api, httpError(401, "Bad key")],
			[api, httpError(402, "Pay first")],
			[api, httpError(403, "Forbidden")],
			[api, httpError(429, "You exceeded your current quota", "insufficient_quota")],
			[api, httpError(400, "Your credit balance is too low")],
		]),
	)("stops at once on %s for %j", async (api, reply) => {
		const { bed, pi, sent } = await start({ api, smartCompaction: { model: "other/helper" } });
		bed.provider.summary.always(reply);
		await expect(pi.compact()).rejects.toThrow();
		expect(sent()).toHaveLength(1);
		await pi.waitForNotification(/\/login/);
	});

	test("asks for no cache write, and does not try the session's model a third time", async () => {
		const { bed, pi, sent } = await start();
		bed.provider.summary.always("Not six sections");
		await expect(pi.compact()).rejects.toThrow();
		expect(sent().map(({ usage }) => usage.cacheWrite)).toEqual([0, 0]);
	});

	test("gives each attempt ten minutes", async () => {
		const { requests } = await compact(conversation().user("Go"), { replies: [sixSections()] });
		expect(requests[0].options.timeoutMs).toBe(600_000);
	});

	test("goes on after an attempt times out", async () => {
		const config = { plugins: { ladder: { options: { attemptTimeoutMs: 1500 } } } };
		const { bed, pi, sent } = await start({ agentFiles: { ".pi-compactionrc.json": JSON.stringify(config) } });
		bed.provider.summary.queue({ hang: true });
		await pi.compact();
		await sent()[0].done;
		expect(sent().map(({ aborted }) => aborted)).toEqual([true, false]);
	});

	test("allows the model's full output limit, or maxSummaryTokens", async () => {
		for (const [smartCompaction, limit] of [
			[{}, 16_384],
			[{ maxSummaryTokens: 3000 }, 3000],
		]) {
			const { bed, pi, sent } = await start({ smartCompaction });
			await pi.compact();
			expect(sent()[0].maxTokens).toBe(limit);
			await bed.close();
		}
	});
});

describe("usage", () => {
	test.each([
		["succeeds", summaryText()],
		["fails", "Still not six sections"],
	])("of every attempt reaches Pi's totals once when the compaction %s", async (_outcome, second) => {
		const { bed, pi, sent } = await start();
		const before = (await pi.stats()).tokens;
		bed.provider.summary.queue("Not six sections", second);
		await pi.compact().catch(() => {});
		const after = (await pi.stats()).tokens;
		expect(sent()).toHaveLength(2);
		expect(after.input - before.input).toBe(sent()[0].usage.input + sent()[1].usage.input);
		expect(after.output - before.output).toBe(sent()[0].usage.output + sent()[1].usage.output);
	});
});

describe("failure", () => {
	test("cancels, keeps the conversation, never runs Pi's summarizer, and says why and what to do", async () => {
		const { bed, pi } = await start();
		bed.provider.summary.always(httpError(500, "Backend down"));
		await expect(pi.compact()).rejects.toThrow("cancelled");
		await pi.prompt("Still there?");

		expect(await pi.compactions()).toEqual([]);
		expect(bed.provider.requestsOf("pi-summary")).toEqual([]);
		expect(bed.provider.lastRequest("agent").tokens).toBeGreaterThan(35_000);
		await pi.waitForNotification(/conversation is unchanged.*Backend down.*Run \/compact/s);
	});

	test("pauses Pi's retries, but not /compact", async () => {
		const { bed, pi, sent } = await start({ settings: { compaction: { reserveTokens: 170_000 } } });
		bed.provider.summary.always(httpError(500));
		bed.provider.agent.queue(emit(100), emit(100), emit(100));
		await pi.prompt("Work");
		await pi.prompt("More");
		expect(sent()).toHaveLength(2);
		expect(pi.notifications.filter(({ level }) => level === "error")).toHaveLength(1);

		bed.provider.summary.always(summaryText());
		await pi.compact();
		expect(await pi.compactions()).toHaveLength(1);
	});

	test("of a plugin cancels, and names the plugin and the hook", async () => {
		const config = `export default { plugins: { faulty: { name: "faulty", apply: (hooks) => hooks.dedupe.tap(() => { throw new Error("boom"); }) } } };`;
		const { bed, pi } = await start({ agentFiles: { "pi-compaction.config.mjs": config } });
		await expect(pi.compact()).rejects.toThrow("cancelled");
		await pi.waitForNotification(/Plugin "faulty" failed in dedupe: boom/);
		expect(bed.provider.requests).toEqual([]);
	});

	test("of the settings cancels, and names the file", async () => {
		const { bed, pi } = await start({ smartCompaction: "{ broken" });
		await expect(pi.compact()).rejects.toThrow("cancelled");
		await pi.waitForNotification(/Compaction cancelled.*smart-compaction\.json/s);
		expect(bed.provider.requests).toEqual([]);
	});

	test("is not what a cancel is: the request is dropped at once, and no other follows", async () => {
		const { bed, pi, sent } = await start();
		const held = hold(summaryText());
		bed.provider.summary.queue(held);
		const compacting = pi.compact().catch((error) => error.message);
		const request = await held.request;
		await pi.abort();
		expect(await compacting).toMatch(/cancelled/);
		await request.done;
		expect(sent().map(({ aborted }) => aborted)).toEqual([true]);
		expect(pi.notifications).toEqual([]);
	});
});
