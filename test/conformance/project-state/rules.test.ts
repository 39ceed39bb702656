import { expect, test } from "vitest";
import { add, compact, edits, offeredId, RULE, ruleFor, section, started, stored, turn, withRule } from "./support.ts";

async function ruleFrom(message: string, start: string) {
	const { bed, pi } = await started();
	bed.provider.state.queue((request) =>
		edits({ ...ruleFor(request, start), text: "A paraphrase." }, add("work", "Port it.")),
	);
	bed.provider.state.always(edits());
	await turn(pi, message);
	return compact(pi);
}

test("the host copies the message, whatever text the model gives", async () => {
	const message = "Regla: nunca hagas push.\nNi deploy, 決して 🙂.";

	const checkpoint = await ruleFrom(message, "Regla");

	expect(section(checkpoint, "rules")).toContain(message);
	expect(checkpoint.summary).not.toContain("paraphrase");
	expect(checkpoint.details.selfCompact).toMatchObject({ items: 2, rules: 1 });
});

test("an expanded skill and a pasted log are not quoted, and a rule after them is", async () => {
	const skill = `<skill name="ship" location="/skills/ship.md">\nAlways use the skill's body.\n</skill>\n\n`;
	const log = Array.from({ length: 200 }, (_, line) => `worker ${line} timed out`).join("\n");

	const rules = section(await ruleFrom(`${skill}See this:\n\n${log}\n\n${RULE}`, "/skill:ship"), "rules");

	expect(rules).toContain("/skill:ship See this:");
	expect(rules).toContain(RULE);
	expect(rules).not.toMatch(/skill's body|worker 100/);
});

test("a short stack trace is not quoted, and a short list of rules in a fence is", async () => {
	const trace = ["parse", "load", "main"].map((name) => `    at ${name} (/app/src/${name}.ts:10:3)`).join("\n");
	const fenced = `Follow these:\n\`\`\`\n${"Never log to the console.\n".repeat(15)}\`\`\``;

	const rules = section(await ruleFrom(`Bad themes must never crash.\n\nError: bad hex\n${trace}`, "Bad"), "rules");

	expect(rules).toContain("Bad themes must never crash.");
	expect(rules).not.toContain("/app/src");
	expect(section(await ruleFrom(fenced, "Follow"), "rules")).toContain(fenced);
});

test("a long list of rules is not taken for a log", async () => {
	const names = Array.from({ length: 40 }, (_, n) => String.fromCharCode(97 + (n % 20), 97 + (n >> 1), 120));
	const list = names.map((name) => `- Never touch the module ${name}.`).join("\n");

	expect(section(await ruleFrom(`Rules:\n${list}`, "Rules"), "rules")).toContain(list);
});

test.each([
	["rewrite it", (id) => ({ op: "update", id, text: "Push freely." })],
	["close it without a message", (id) => ({ op: "resolve", id })],
	["close it with its own message", (id) => ({ op: "resolve", id, message: id })],
])("the model cannot %s", async (_name, edit) => {
	const { bed, pi, ruleId } = await withRule();
	bed.provider.state.queue(edits(edit(ruleId)));

	expect(await turn(pi, "Another task.")).toContain("not updated");
	expect(section(await compact(pi), "rules")).toContain(RULE);
});

test("a new message of the user replaces a rule, and takes its place", async () => {
	const { bed, pi, ruleId } = await withRule();
	const lifted = "You may push to feature branches now.";
	bed.provider.state.queue((request) => edits({ op: "resolve", id: ruleId, message: offeredId(request, lifted) }));
	await turn(pi, lifted);

	const checkpoint = await compact(pi);

	expect(section(checkpoint, "rules")).toContain(lifted);
	expect(checkpoint.summary).not.toContain(RULE);
	expect((await stored(pi))[1].items[0]).toMatchObject({ id: ruleId, resolved: true });
});

test("a message that was edited out of the context is no longer quoted", async () => {
	const { pi, ruleId } = await withRule();
	pi.session.sessionManager.appendContextEdit(ruleId, { content: "Never push. [redacted]" });

	const { summary } = await compact(pi);

	expect(summary).toContain("Never push. [redacted]");
	expect(summary).not.toContain(RULE);
});

test("a rule outlives a fallback summary that omits it and keeps no message", async () => {
	const { bed, pi } = await withRule();
	bed.provider.state.always("Unreadable.");
	bed.provider.summary.always("## Objective\nPort.\n<keep-user-messages></keep-user-messages>");

	const fallback = await compact(pi);
	bed.provider.state.always(edits(add("fact", "From the summary.")));
	const back = await compact(pi);

	expect([fallback, back].map(({ details }) => details.selfCompact.summary)).toEqual(["cache-shared", "state"]);
	expect(section(fallback, "rules")).toContain(RULE);
	expect(section(back, "rules")).toContain(RULE);
});

test("a rule given while the state was down stays until the model closes it, not when it overlooks it", async () => {
	const { bed, pi } = await withRule();
	const later = "Tabs, not spaces, in this repository.";
	bed.provider.state.always("Unreadable.");
	bed.provider.summary.always(
		(request) => `Port.\n<keep-user-messages>${offeredId(request, later)}</keep-user-messages>`,
	);
	await turn(pi, later);
	expect(section(await compact(pi), "user-messages")).toContain(later);

	bed.provider.state.always(edits(add("fact", "From the summary.")));
	await compact(pi);
	const overlooked = await compact(pi);
	bed.provider.state.queue((request) => edits({ op: "resolve", id: offeredId(request, later) }));
	const closed = await compact(pi);

	expect(overlooked.details.selfCompact.summary).toBe("state");
	expect(section(overlooked, "carried-messages")).toContain(later);
	expect(closed.summary).not.toContain(later);
});
