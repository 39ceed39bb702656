import { expect, test } from "vitest";
import { hold } from "../../bed/index.ts";
import {
	add,
	compact,
	ENTRY_TYPE,
	edits,
	kinds,
	padded,
	RULE,
	recordsRule,
	section,
	settled,
	started,
	stateBed,
	stored,
	turn,
	withRule,
} from "./support.ts";

const idOf = async (pi, text) =>
	(await pi.entries()).find((entry) => JSON.stringify(entry.message ?? "").includes(text)).id;

test("the state is a versioned custom entry that the agent never sees, and holds only what changed", async () => {
	const { bed, pi } = await withRule();
	for (let run = 0; run < 5; run++) {
		bed.provider.state.queue(edits(add("fact", `Finding ${run}.`)));
		await turn(pi, `Task ${run}.`);
	}

	expect((await stored(pi)).at(-1)).toEqual({
		v: 1,
		through: expect.any(String),
		items: [{ id: "f6", kind: "fact", text: "Finding 4." }],
	});
	expect(bed.provider.lastRequest("agent").text).not.toMatch(/Finding|Port the parser|state-request/);
});

test("after a restart, a state that is up to date needs no model", async () => {
	const { bed, pi } = await withRule();
	await turn(pi, padded("More."));
	const again = await pi.restart();

	const { summary } = await again.compact();

	expect(summary).toContain("Port the parser.");
	expect(summary).toContain(RULE);
	expect(kinds(bed)).toEqual(["state", "state"]);
});

test("after a move in the tree, the state is that of the branch, and an open update is dropped", async () => {
	const { bed, pi } = await withRule();
	const held = hold(edits(add("fact", "Too late.")));
	bed.provider.state.queue(edits(add("fact", "Abandoned.")), held);
	await turn(pi, "A wrong turn.");
	await pi.prompt("Further astray.");
	const request = await held.request;

	await pi.session.navigateTree(await idOf(pi, "A wrong turn."));
	await request.done;
	const { summary } = await compact(pi);

	expect(request.aborted).toBe(true);
	expect(summary).toContain("Port the parser.");
	expect(summary).not.toMatch(/Abandoned|Too late/);
});

test("a fork has the state of its own past", async () => {
	const bed = await stateBed();
	bed.provider.state.queue(recordsRule, edits(add("fact", "Abandoned.")));
	bed.provider.state.always(edits());
	const pi = await bed.rpc();
	await turn(pi, RULE);
	await turn(pi, "A wrong turn.");

	await pi.send({ type: "fork", entryId: await idOf(pi, "A wrong turn.") });
	const checkpoint = await compact(pi);

	expect(section(checkpoint, "rules")).toContain(RULE);
	expect(checkpoint.summary).toContain("Port the parser.");
	expect(checkpoint.summary).not.toContain("Abandoned");
});

const older = (bed) =>
	bed.session().user(RULE).assistant("Noted.").user("Port it.").assistant("Begun.").compaction("The lexer is ported.");

test("a session from before the state starts from its summary, and from the messages behind it", async () => {
	const { bed, pi } = await started({}, older);
	bed.provider.state.queue(recordsRule);
	bed.provider.state.always(edits());

	await turn(pi, "Go on with it.");

	const request = bed.provider.lastRequest("state");
	expect(request.text).toContain("The lexer is ported.");
	expect(request.lastText).toContain("opens with a summary");
	expect(section(await compact(pi), "rules")).toContain(RULE);
	expect(bed.provider.lastRequest("state").lastText).not.toContain("opens with a summary");
});

test("an update that takes nothing from the older summary is refused", async () => {
	const { bed, pi } = await started({}, older);
	bed.provider.state.always(edits());

	expect(await turn(pi, "Go on with it.")).toContain("takes nothing from the earlier summary");
	expect(await stored(pi)).toEqual([]);
});

test("damaged entries, later versions and another extension's state are passed over", async () => {
	const items = [{ id: "f1", kind: "fact", text: "Not ours to read." }];
	const { pi } = await started({}, (bed) =>
		bed
			.session()
			.user("Hello.")
			.assistant("Hello.")
			.custom(ENTRY_TYPE, null)
			.custom(ENTRY_TYPE, { v: 1, items: [null] })
			.custom(ENTRY_TYPE, { v: 2, items })
			.custom("self-compact-state", { v: 1, items }),
	);

	expect(await settled(pi)).toContain("0 open");
});
