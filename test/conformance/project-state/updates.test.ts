import { expect, test } from "vitest";
import { APIS, bill, emit, hold, httpError } from "../../bed/index.ts";
import { add, compact, edits, kinds, padded, settled, started, stateBed, stored, turn, withRule } from "./support.ts";

const large = (bed) => bed.generate({ tokens: 40_000 });

test.each(APIS)("%s: an update after the run reads the session's request from the cache", async (api) => {
	const { bed, pi } = await withRule({ api, thinking: "medium" }, large);

	const [agent, update] = bed.provider.requests;
	expect(update).toMatchObject({ kind: "state", tools: agent.tools, thinking: agent.thinking });
	expect(update.usage.cacheRead / update.tokens).toBeGreaterThan(0.9);
	expect(await stored(pi)).toHaveLength(1);
});

test("items are added, updated and resolved one by one, and a compaction only renders them", async () => {
	const { bed, pi } = await started();
	bed.provider.state.queue(
		edits(add("work", "Port the lexer."), add("decision", "Use ajv."), add("fact", "Tests: 3 of 9 pass.")),
		`Here you are:\n\`\`\`json\n${edits({ op: "resolve", id: "w1" }, { op: "update", id: "f3", text: "All 9 pass." })}\n\`\`\``,
		edits(),
	);
	await turn(pi, "Port the lexer.");
	await turn(pi, "Finish it.");
	const second = bed.provider.lastRequest("state").lastText;

	const { summary, details } = await compact(pi);

	expect(second).toContain("- [f3] Tests: 3 of 9 pass.");
	expect(second).toContain('up to the user-side message that begins with "Finish it."');
	expect(summary).toContain("## Decisions\n- Use ajv.\n\n## Facts\n- All 9 pass.");
	expect(summary).not.toMatch(/lexer|3 of 9/);
	expect(kinds(bed)).toEqual(["state", "state", "state"]);
	const characters = details.layout.text[1] - details.layout.text[0];
	expect(details.selfCompact).toMatchObject({ summary: "state", items: 2, rules: 0, characters });
	expect((await stored(pi))[1].items).toContainEqual({
		id: "w1",
		kind: "work",
		text: "Port the lexer.",
		resolved: true,
	});
});

const good = add("fact", "Half of an answer.");
test.each([
	["prose", "Nothing much happened."],
	["broken JSON", `${edits(good).slice(0, -2)}, {"op"`],
	["an unknown operation", edits(good, { op: "delete", id: "w1" })],
	["an unknown kind", edits(good, add("wish", "x"))],
	["an unknown item", edits(good, { op: "resolve", id: "w99" })],
	["an item without text", edits(good, add("fact", " "))],
	["a cut-off answer", { text: edits(good), stop: "length" }],
	["a tool call", { text: edits(good), toolCalls: [{ name: "read", args: { path: "a" } }] }],
	["an error", httpError(500)],
])("after %s nothing is applied, and the next update covers both runs", async (_name, reply) => {
	const { bed, pi } = await withRule();
	bed.provider.state.queue(reply as never);

	expect(await turn(pi, "First task.")).toContain("not updated");
	expect(await stored(pi)).toHaveLength(1);

	await turn(pi, "Second task.");
	const { lastText } = bed.provider.lastRequest("state");
	expect(lastText).toContain('begins with "First task."');
	expect(lastText).not.toContain("Half of an answer.");
	expect(await stored(pi)).toHaveLength(2);
});

test("a model that never gives edits is asked less often, with one warning", async () => {
	const { bed, pi } = await started();

	for (let run = 0; run < 8; run++) await turn(pi, `Task ${run}.`);

	expect(kinds(bed)).toHaveLength(4);
	expect(pi.notifications.filter(({ level }) => level === "warning")).toHaveLength(1);
});

test("a small wake is folded into the next update, and one that leads to much work is not", async () => {
	const { bed, pi } = await withRule();
	const wake = async (content) => {
		await pi.session.sendCustomMessage({ customType: "team", content, display: true }, { triggerTurn: true });
		await pi.idle();
		await settled(pi);
	};

	await wake("A teammate is done.");
	expect(bed.provider.requestsOf("agent")).toHaveLength(2);
	expect(kinds(bed)).toHaveLength(1);
	await turn(pi, "Next task.");
	expect(bed.provider.lastRequest("state").lastText).toContain('begins with "A teammate is done."');

	bed.provider.agent.queue(emit(50_000));
	await wake("Please review.");
	expect(kinds(bed)).toHaveLength(3);
});

test("the next prompt is answered while an update is open, and is taken in after it", async () => {
	const { bed, pi } = await started();
	const held = hold(edits(add("work", "One.")));
	bed.provider.state.queue(held, edits(add("work", "Two.")));
	await pi.prompt("First.");
	await held.request;

	expect(await pi.prompt("Second.")).toBe("Done.");
	// The second run's own timer fires first, and finds the update still open.
	await new Promise((resolve) => setTimeout(resolve, 5));
	expect(await stored(pi)).toEqual([]);
	held.release();

	await bed.provider.waitForRequest("state", 2);
	expect(await settled(pi)).toContain("2 open");
});

test("a compaction waits for the open update instead of paying for another", async () => {
	const { bed, pi } = await withRule();
	const held = hold(edits(add("fact", "Learned last.")));
	bed.provider.state.queue(held);
	await pi.prompt(padded("More."));
	await held.request;

	const waiting = pi.nextEvent((event) => /waiting for the state/.test(String(event.statusText)));
	const compacting = pi.compact();
	await waiting;
	held.release();

	expect((await compacting).summary).toContain("Learned last.");
	expect(kinds(bed)).toEqual(["state", "state"]);
});

test("print mode ends without waiting for an update", async () => {
	const bed = await stateBed();
	bed.provider.state.always({ hang: true });

	expect(await bed.print(["Hello."])).toMatchObject({ exitCode: 0, stdout: "Done.\n", stderr: "" });
});

test("every update counts in Pi's totals once, also one that is refused", async () => {
	const { bed, pi } = await withRule();
	bed.provider.state.queue("Unreadable.");
	await compact(pi);

	expect(kinds(bed)).toEqual(["state", "state", "state"]);
	expect((await pi.stats()).cost).toBeCloseTo(bill(bed.provider.requests) / 1e6, 8);
});

test("a focus reaches the model even if the state is up to date", async () => {
	const { bed, pi } = await withRule();

	await compact(pi, "the retry logic");

	expect(bed.provider.lastRequest("state").lastText).toContain("<focus>\nthe retry logic\n</focus>");
});
