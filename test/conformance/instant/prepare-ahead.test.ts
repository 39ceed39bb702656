import { describe, expect, test, vi } from "vitest";
import { callTool, createBed, emit, hold, httpError, summaryText } from "../../bed/index.ts";

const PREPARED = `${summaryText({ goal: "PREPARED AHEAD" })}\n<log>\nThe work went on.\n</log>`;

async function start({ mode = "sdk", tokens = 45_000, smartCompaction, ...options } = {}) {
	const bed = await createBed({
		smartCompaction: { preset: "instant", prepareAtTokens: 50_000, ...smartCompaction },
		...options,
	});
	const pi = await bed[mode]({ session: bed.generate({ tokens }), ui: true });
	const draft = hold(PREPARED);
	bed.provider.summary.queue(draft);
	const isReady = () =>
		vi.waitFor(async () => expect(await pi.command("/smart-compaction")).toContain("a draft is ready"), {
			timeout: 30_000,
		});
	return { bed, pi, draft, isReady, agent: bed.provider.agent, sent: () => bed.provider.requestsOf("summary") };
}

/** A draft is under way, and the agent is idle. */
async function drafting(options) {
	const setup = await start(options);
	await setup.pi.prompt("A short question");
	return { ...setup, request: await setup.draft.request };
}

test("the agent works on during the draft, which is committed at the next boundary with everything since its cut", async () => {
	const { bed, pi, draft, isReady, agent, sent } = await start({
		tokens: 35_000,
		git: true,
		files: { "a.txt": "a\n" },
	});
	const releaseThenEmit = async () => {
		await draft.request;
		bed.write("a.txt", "changed\nduring the draft\n");
		draft.release();
		await isReady();
		return emit(100);
	};
	agent.queue(emit(70_000), emit(100, { text: "WHILE DRAFTING" }), releaseThenEmit, "Finished.");
	expect(await pi.prompt("Work")).toBe("Finished.");

	const { text } = bed.provider.lastRequest("agent");
	expect(text).toMatch(/PREPARED AHEAD.*a\.txt \(\+2 -1.*WHILE DRAFTING/s);
	expect(text).not.toContain("Continue.");
	expect(sent()).toHaveLength(1);
	expect(await pi.compactions()).toMatchObject([
		{ details: { cachedRequest: { used: true }, pipeline: { reason: "background" } } },
	]);
});

test("a run that ends near the size is drafted for while the user reads, and the next prompt starts compacted", async () => {
	const { bed, pi, draft, isReady, request } = await drafting();
	expect(request.usage.cacheRead / request.tokens).toBeGreaterThan(0.9);
	draft.release();
	await isReady();
	await pi.prompt("Next");
	expect(bed.provider.lastRequest("agent").text).toContain("PREPARED AHEAD");
	expect(await pi.compactions()).toHaveLength(1);
});

test("recall finds what a draft replaced in the very turn in which that takes effect", async () => {
	const { bed, pi, draft, isReady, agent } = await drafting();
	draft.release();
	await isReady();
	agent.queue(callTool("recall", { query: "search client ignores the locale" }));
	await pi.prompt("What did I ask first?");
	expect(bed.provider.lastRequest("agent").text).toContain("Excerpts from the compacted history");
});

test.each([
	["120,000 tokens by default", { smartCompaction: { prepareAtTokens: undefined } }, "120k"],
	[
		"earlier than Pi's threshold",
		{ smartCompaction: { prepareAtTokens: undefined }, model: { contextWindow: 116_384 } },
		"75k",
	],
	["earlier than our bound", { smartCompaction: { hardLimitTokens: 40_000 } }, "30k"],
])("drafting starts at %s", async (_case, options, size) => {
	const { pi } = await start(options);
	expect(await pi.command("/smart-compaction")).toContain(`Prepare ahead: from ${size} tokens`);
});

test("nothing is drafted below the size, which prepare-at changes at once", async () => {
	const { bed, pi, draft, agent, sent } = await start({ tokens: 35_000 });
	agent.queue(emit(100), emit(100));
	await pi.prompt("Work");
	expect(sent()).toEqual([]);
	await pi.command("/smart-compaction prepare-at 30k");
	expect(JSON.parse(bed.read(bed.agentPath("smart-compaction.json"))).prepareAtTokens).toBe(30_000);
	await pi.prompt("More");
	await draft.request;
});

test("Pi's compaction.enabled switches it off", async () => {
	const { pi, agent, sent } = await start({ tokens: 60_000, settings: { compaction: { enabled: false } } });
	agent.queue(emit(100), emit(100));
	await pi.prompt("Work");
	expect(sent()).toEqual([]);
});

describe("the draft under way is used, not paid for twice, by", () => {
	const promptWith =
		(reply) =>
		({ pi, agent }) => {
			agent.queue(reply);
			return pi.prompt("Work");
		};

	test.each([
		["/compact", {}, ({ pi }) => pi.compact()],
		["Pi's threshold", { settings: { compaction: { reserveTokens: 130_000 } } }, promptWith(emit(100_000))],
		["our bound", { smartCompaction: { hardLimitTokens: 70_000 } }, promptWith(emit(100_000))],
		["an overflow", {}, promptWith(httpError(400, "prompt is too long"))],
	])("%s", async (_trigger, options, act) => {
		const setup = await drafting(options);
		const { pi, draft, sent } = setup;
		const acting = act(setup);
		await vi.waitFor(() => expect(pi.statuses.at(-1)?.text).toContain("waiting for the prepared draft"), {
			timeout: 30_000,
		});
		draft.release();
		await acting;
		expect(await pi.compactions()).toMatchObject([{ summary: expect.stringContaining("PREPARED AHEAD") }]);
		expect(sent().filter(({ status }) => status === 200)).toHaveLength(1);
	});
});

describe("a newer cut is made if the draft would keep too much for", () => {
	/** The agent adds 50,000 tokens while the draft is written. */
	async function outgrown(options) {
		const setup = await drafting(options);
		setup.agent.queue(...Array(5).fill(emit(40_000)));
		await setup.pi.prompt("Work");
		setup.draft.release();
		await setup.isReady();
		return setup;
	}
	const LONG_PASTE = "a line of a log\n".repeat(13_000);
	const warnings = (pi) => pi.notifications.filter(({ level }) => level !== "info");

	test("the window of the model that the user switched to", async () => {
		const { bed, pi } = await outgrown({ models: [{ provider: "other", id: "small", contextWindow: 64_000 }] });
		await pi.setModel("other", "small");
		expect(await pi.prompt("Next")).toBe("Done.");
		expect(bed.provider.requestsOf(({ status }) => status === 400)).toEqual([]);
		expect(warnings(pi)).toEqual([]);
	});

	test("the one retry after an overflow", async () => {
		const { bed, pi, draft, agent } = await drafting();
		agent.queue(...Array(5).fill(emit(40_000)));
		await pi.prompt("Work");
		bed.provider.options.contextWindow = 64_000;
		const answer = pi.prompt("Next");
		await pi.waitForEvent("compaction_start");
		draft.release();
		expect(await answer).toBe("Done.");
	});

	test("our bound, after a long paste", async () => {
		const { bed, pi, draft, isReady } = await drafting({ smartCompaction: { hardLimitTokens: 70_000 } });
		draft.release();
		await isReady();
		await pi.prompt(LONG_PASTE);
		expect(bed.provider.lastRequest("agent").tokens).toBeLessThan(70_000);
		expect(warnings(pi)).toEqual([]);
	});

	test("the byte limit", async () => {
		const { bed, pi, draft, agent } = await drafting({ smartCompaction: { maxRequestBytes: 1_000_000 } });
		agent.queue(...Array(2).fill(emit(50, { imageBytes: 400_000 })));
		const answer = pi.prompt("Take screenshots");
		await vi.waitFor(() => expect(pi.statuses.at(-1)?.text).toContain("waiting"), { timeout: 30_000 });
		draft.release();
		await answer;
		expect(bed.provider.lastRequest("agent").text).not.toContain("An image was left out");
		expect(warnings(pi)).toEqual([]);
	});

	test("a provider that refuses the very request in which it takes effect", async () => {
		const { bed, pi, draft, isReady } = await drafting();
		draft.release();
		await isReady();
		bed.provider.options.contextWindow = 64_000;
		expect(await pi.prompt(LONG_PASTE)).toBe("Done.");
		expect((await pi.compactions()).at(-1).details.pipeline.reason).toBe("overflow");
	});
});

describe("a draft is never committed after", () => {
	const userEntry = (session, at) => session.getUserMessagesForForking().at(at).entryId;

	test.each([
		["/tree", ({ session }) => session.navigateTree(userEntry(session, -1))],
		["a context edit", ({ session }) => session.sessionManager.appendContextEdit(userEntry(session, 0), null)],
		["a focused /compact", (pi) => pi.compact("the tests")],
	])("%s", async (_change, act) => {
		const { bed, pi, draft, isReady } = await drafting();
		draft.release();
		await isReady();
		await act(pi);
		await pi.prompt("Next");
		expect(bed.provider.lastRequest("agent").text).not.toContain("PREPARED AHEAD");
		expect(JSON.stringify(await pi.compactions())).not.toContain("PREPARED AHEAD");
	});

	test.each([
		["/new", (pi) => pi.send({ type: "new_session" })],
		[
			"a fork",
			async (pi) =>
				pi.send({ type: "fork", entryId: (await pi.entries()).findLast(({ message }) => message?.role === "user").id }),
		],
		["a change of preset", (pi) => pi.command("/smart-compaction preset default")],
	])("%s, which drops its request without waiting", async (_change, act) => {
		const { pi, request } = await drafting({ mode: "rpc" });
		await act(pi);
		await request.done;
		expect(request.aborted).toBe(true);
		expect(await pi.prompt("Alive?")).toBe("Done.");
		expect(await pi.compactions()).toEqual([]);
		expect(pi.extensionErrors).toEqual([]);
	});

	test.each(["reload", "dispose"])("%s of an SDK session", async (method) => {
		const { pi, request } = await drafting();
		await pi.session[method]();
		await request.done;
		expect(request.aborted).toBe(true);
	});
});

test("a failing summarizer is not asked again at every turn", async () => {
	const { bed, pi, draft, agent, sent } = await start({ tokens: 60_000 });
	bed.provider.summary.always(httpError(401));
	draft.release();
	await pi.prompt("Use up the scripted draft");
	await pi.compact();
	await pi.command("/smart-compaction prepare-at 1000");
	agent.queue(emit(40_000), emit(40_000), ...Array(10).fill(emit(400)));
	await pi.prompt("Work");
	await pi.waitForNotification(/No checkpoint could be prepared ahead/);
	expect(sent()).toHaveLength(2);
});

// can1357/oh-my-pi#12362
describe("on a server with one slot", () => {
	test("a draft gives way to the user's prompt, keeps the prefix, and is not started during a run again", async () => {
		const { bed, pi, agent, request, sent } = await drafting({ provider: { oneSlot: true } });
		agent.queue(emit(40_000), emit(100), emit(100));
		await pi.prompt("An urgent question");

		expect(request.aborted).toBe(true);
		const [, urgent, ...rest] = bed.provider.requestsOf("agent");
		expect(urgent.usage.cacheRead / urgent.tokens).toBeGreaterThan(0.9);
		expect(sent().filter(({ startedAt }) => startedAt < rest.at(-1).endedAt)).toHaveLength(1);
	});

	test("a draft that starts in the middle of a run gives way too, though the agent was first in the queue", async () => {
		const { pi, draft, agent, bed } = await start({ provider: { oneSlot: true } });
		const onceQueued = () => bed.provider.waitForRequest("summary").then(() => emit(100));
		agent.queue(emit(40_000), onceQueued, emit(100));
		expect(await pi.prompt("Work")).toBe("Done.");

		expect(bed.provider.requestsOf("summary")[0].aborted).toBe(true);
		expect(await pi.command("/smart-compaction")).toContain("between runs only");
		draft.release();
	});

	test.each([
		[
			"another of its models writes it",
			{ models: [{ provider: "loop", id: "small" }], smartCompaction: { model: "loop/small" } },
		],
		["the server sends headers for a queued request", { provider: { oneSlot: true, earlyHeaders: true } }],
	])("a draft also gives way if %s", async (_case, options) => {
		const { pi, request } = await drafting({ provider: { oneSlot: true }, ...options });
		await pi.prompt("An urgent question");
		expect(request.aborted).toBe(true);
	});

	test("a draft also gives way to a 429", async () => {
		const { pi, agent, request } = await drafting();
		agent.queue(httpError(429, "Too many concurrent requests"));
		await pi.prompt("An urgent question");
		await request.done;
		expect(request.aborted).toBe(true);
	});

	test("a failed draft is not retried with a request that would replace the prefix", async () => {
		const bed = await createBed({
			smartCompaction: { preset: "instant", prepareAtTokens: 50_000 },
			provider: { oneSlot: true },
		});
		bed.provider.summary.always("Not six sections");
		const pi = await bed.sdk({ session: bed.generate({ tokens: 45_000 }), ui: true });
		await pi.prompt("A short question");
		await pi.waitForNotification(/No checkpoint could be prepared ahead/);
		expect(bed.provider.requestsOf("summary")).toHaveLength(1);
	});
});
