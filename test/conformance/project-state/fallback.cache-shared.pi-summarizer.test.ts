import { expect, test } from "vitest";
import { APIS, emit, hold, httpError } from "../../bed/index.ts";
import {
	add,
	compact,
	edits,
	keep,
	kinds,
	offeredId,
	PI_SUMMARY,
	padded,
	RULE,
	section,
	started,
	turn,
	withRule,
} from "./support.ts";

const large = (bed) => bed.generate({ tokens: 40_000 });

test.each(APIS)("%s: without a state, the summary is written on the cached request", async (api) => {
	const { bed, pi } = await started({ api }, large);
	bed.provider.summary.always("## Objective\nPort it.");

	const { summary, details } = await compact(pi);

	const request = bed.provider.lastRequest("summary");
	expect(kinds(bed)).toEqual(["state", "state", "summary"]);
	expect(summary).toContain("## Objective\nPort it.");
	expect(request.usage.cacheRead / request.tokens).toBeGreaterThan(0.9);
	for (const topic of ["Objective", "corrections", "Done", "Evidence", "Pending", "Live jobs", "Next actions"]) {
		expect(request.lastText).toContain(topic);
	}
	expect(details.selfCompact).toMatchObject({
		summary: "cache-shared",
		input: request.usage.input + request.usage.cacheWrite,
		cacheRead: request.usage.cacheRead,
		whyNotState: "the answer holds no readable JSON object",
	});
});

test("a state with nothing of the work is not committed", async () => {
	const { bed, pi } = await started();
	bed.provider.state.always(edits());
	await turn(pi, "Port it.");

	expect((await compact(pi)).details.selfCompact.summary).toBe("cache-shared");
});

test.each([
	["an error", httpError(500)],
	["a cut-off summary", { text: "Half", stop: "length" }],
	["a tool call", { text: "Let me look.", toolCalls: [{ name: "read", args: { path: "a" } }] }],
	["a keep line alone", keep()],
])("after %s, we call Pi's summarizer, with the same choice to make", async (_name, reply) => {
	const { bed, pi } = await started();
	bed.provider.summary.queue(reply as never, (request) => `${PI_SUMMARY}\n${keep(offeredId(request, RULE))}`);
	await turn(pi, RULE);
	await turn(pi, "Rename a.ts.");

	const checkpoint = await compact(pi);

	expect(kinds(bed).slice(-2)).toEqual(["summary", "pi-summary"]);
	expect(checkpoint.details.selfCompact).toMatchObject({
		summary: "native",
		ledger: { selected: "model", messages: 1 },
	});
	expect(section(checkpoint, "user-messages")).toContain(RULE);
});

test.each([
	["a model change", (pi) => pi.setModel("other", "helper").then(() => pi)],
	["a restart", (pi) => pi.restart()],
])("after %s the cache is cold, so Pi's summarizer writes", async (_name, change) => {
	const { bed, pi } = await started();
	await turn(pi, RULE);
	await turn(pi, padded("More."));

	const { details } = await (await change(pi)).compact();

	expect(kinds(bed)).toEqual(["state", "state", "pi-summary"]);
	expect(details.selfCompact.summary).toBe("native");
});

test("with a cold cache, a state that lacks only kept messages still serves", async () => {
	const { bed, pi } = await withRule();
	bed.provider.state.queue("Unreadable.");
	await turn(pi, padded("More."));

	const { details } = await (await pi.restart()).compact();

	expect(details.selfCompact.summary).toBe("state");
});

test("an overflow goes straight to Pi's summarizer, and the run recovers", async () => {
	const { bed, pi } = await started({}, large);
	bed.provider.agent.queue(emit(3000), httpError(400, "prompt is too long: 250000 tokens > 200000 maximum"));
	bed.provider.state.always({ hang: true });

	expect(await pi.prompt("Work.")).toBe("Done.");

	expect(kinds(bed)[0]).toBe("pi-summary");
	expect((await pi.compactions())[0].details.selfCompact.summary).toBe("native");
});

test("when a large result leaves no room, the state is brought up to the cut", async () => {
	const { bed, pi } = await withRule({ model: { contextWindow: 60_000 } }, large);
	bed.provider.agent.queue(emit(70_000));
	bed.provider.state.queue(edits(add("work", "Halfway.")));

	await pi.prompt("Work.");

	const [{ summary, details }] = await pi.compactions();
	expect(details.selfCompact.summary).toBe("state");
	expect(summary).toContain("Halfway.");
});

test("if all of ours fail, Pi compacts by itself, and the next compaction offers the messages again", async () => {
	const { bed, pi } = await started();
	bed.provider.summary.queue(httpError(500), httpError(500));
	await turn(pi, RULE);

	const own = await compact(pi);
	const next = await compact(pi);

	expect(own.summary).toContain(PI_SUMMARY);
	expect(own.details.selfCompact).toBeUndefined();
	expect(section(next, "user-messages")).toContain(RULE);
});

test("a cancel starts no fallback", async () => {
	const { bed, pi } = await started();
	await turn(pi, RULE);
	await turn(pi, padded("More."));
	const held = hold(edits());
	bed.provider.state.queue(held);

	const compacting = pi.compact();
	await held.request;
	pi.session.abortCompaction();

	await expect(compacting).rejects.toThrow();
	expect(kinds(bed)).toEqual(["state", "state", "state"]);
});
