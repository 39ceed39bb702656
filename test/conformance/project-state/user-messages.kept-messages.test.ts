import { expect, test } from "vitest";
import { emit } from "../../bed/index.ts";
import { compact, keep, offeredId, RULE, section, started, turn } from "./support.ts";

const TASK = "Rename a.ts to b.ts.";

async function summarizedAs(reply: (ruleId: string) => string, options = {}) {
	const { bed, pi } = await started(options, (bed) =>
		bed.session().user(RULE).assistant("Noted.").user(TASK).assistant("Renamed.").user("continue").assistant("Done."),
	);
	bed.provider.summary.queue((request) => reply(offeredId(request, RULE)));
	return { bed, pi, checkpoint: await compact(pi) };
}

test("the messages that the summarizer names are appended verbatim, and the line is removed", async () => {
	const { checkpoint } = await summarizedAs((id) => `Summary.\n\`${keep(id)}\``);

	expect(section(checkpoint, "user-messages")).toMatch(
		/## User messages, verbatim \(carried across compactions; newest last\)\n.*\n\[\d{4}-\d\d-\d\d \d\d:\d\d · 00000001 · history\] Never push or deploy without my say-so\.\n/,
	);
	expect(checkpoint.summary).not.toMatch(/keep-user-messages|Rename/);
	expect(checkpoint.details.selfCompact.ledger).toEqual({
		messages: 1,
		characters: RULE.length,
		leftOut: 0,
		selected: "model",
		kept: ["00000001"],
		dropped: ["00000003", "00000005"],
	});
});

test.each([
	["no line", () => "Summary."],
	["an unclosed line", (id) => `Summary.\n<keep-user-messages>${id}`],
	["a mistyped id", (id) => `Summary.\n${keep(id, "0000beef")}`],
	["a line quoted in the middle", () => `A file said:\n${keep()}\nThat is all.`],
])("with %s, every message is carried", async (_name, reply) => {
	const { checkpoint } = await summarizedAs(reply);

	expect(section(checkpoint, "user-messages")).toMatch(/Never push.*\n.*Rename/);
	expect(checkpoint.summary).not.toContain("keep-user-messages");
	expect(checkpoint.details.selfCompact.ledger).toMatchObject({ selected: "all", messages: 3, dropped: [] });
});

test("an empty line is respected", async () => {
	const { checkpoint } = await summarizedAs(() => `Summary.\n${keep()}`);

	expect(section(checkpoint, "user-messages")).toBeUndefined();
	expect(checkpoint.details.selfCompact.ledger).toMatchObject({ selected: "model", messages: 0 });
});

test("a dropped message is not offered or carried again, and dropped ids add up", async () => {
	const { bed, pi } = await summarizedAs((id) => `Summary.\n${keep(id)}`);
	const unchosen = await compact(pi);
	const offer = bed.provider.lastRequest("summary");
	bed.provider.summary.queue(`Summary.\n${keep("00000001")}`);
	const third = await compact(pi);

	expect(offeredId(offer, RULE)).toBe("00000001");
	expect(offeredId(offer, TASK)).toBeUndefined();
	expect(unchosen.summary).not.toContain(TASK);
	expect(third.details.selfCompact.ledger.dropped).toEqual([
		"00000003",
		"00000005",
		expect.any(String),
		expect.any(String),
	]);
});

test("a message over 2,000 characters keeps its start and points at its entry", async () => {
	const { pi } = await started({}, (bed) =>
		bed.session().user("a".repeat(2000)).assistant("Yes.").user("b".repeat(2500)).assistant("Yes."),
	);

	const carried = section(await compact(pi), "user-messages");

	expect(carried).toContain(`] ${"a".repeat(2000)}\n`);
	expect(carried).toContain(`] ${"b".repeat(2000)} [… 500 more characters in entry 00000003]`);
});

test("the current request is carried whole when the cut removes it, even if the model keeps nothing", async () => {
	const request = `Migrate these: ${"one more table, ".repeat(200)}and answer in French.`;
	const { bed, pi } = await started({ model: { contextWindow: 60_000 } });
	bed.provider.summary.always(`Summary.\n${keep()}`);
	await turn(pi, TASK);
	bed.provider.agent.queue(emit(90_000), emit(90_000));

	await pi.prompt(request);

	expect(bed.provider.lastRequest("agent").text).toContain(`· current] ${request}`);
	expect((await pi.compactions())[0].details.selfCompact.ledger).toMatchObject({ selected: "model", messages: 1 });
});

test("the messages have a budget tied to the window, and none comes back without what followed it", async () => {
	const { bed, pi } = await started({ model: { contextWindow: 60_000 } }, (bed) => {
		const session = bed.session();
		for (let n = 0; n < 400; n++)
			session.user(n === 380 ? RULE : `Task ${n}: ${"rename it ".repeat(15)}`).assistant("Ok.");
		return session;
	});
	bed.provider.summary.queue((request) => `Summary.\n${keep(offeredId(request, RULE))}`);

	const checkpoint = await compact(pi);

	const carried = section(checkpoint, "user-messages");
	const { lastText } = bed.provider.lastRequest("summary");
	expect(carried.length).toBeLessThan(60_000 * 4 * 0.06 + 200);
	expect(carried).toContain(RULE);
	expect(carried).toMatch(/\(\d+ older messages left out/);
	const { dropped } = checkpoint.details.selfCompact.ledger;
	expect(dropped.length).toBeGreaterThan(10);
	expect(dropped.filter((id) => !lastText.includes(id))).toEqual([]);

	await compact(pi);
	expect(bed.provider.lastRequest("summary").lastText).toContain(RULE);
	expect(bed.provider.lastRequest("summary").lastText).not.toContain("Task 7:");
});
