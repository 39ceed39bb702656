// "Now do 7", hours later.
import { expect, test } from "vitest";
import { createBed, emit, hold, logIfAsked, summaryText } from "../../bed/index.ts";

const PLAN = Array.from(
	{ length: 20 },
	(_, n) => `${n + 1}. In module${n}.ts, round with STEP_${n} and add a table test.`,
).join("\n");
const HANDS_OVER = `export default (pi) => {
	pi.registerCommand("as-user", { handler: async () => pi.sendUserMessage(${JSON.stringify(PLAN)}) });
	pi.registerCommand("as-custom", { handler: async () => pi.sendMessage({ customType: "plan", content: ${JSON.stringify(PLAN)}, display: true }, { triggerTurn: true }) });
}`;

async function open(options = {}) {
	const settings = { compaction: { keepRecentTokens: 300 } };
	const bed = await createBed({ smartCompaction: { preset: "instant" }, settings, before: [HANDS_OVER], ...options });
	const pi = await bed.sdk({ ui: true });
	const say = (text, ...replies) => {
		bed.provider.agent.queue(...replies);
		return pi.prompt(text);
	};
	const work = (text) => say(text, emit(3000), emit(3000), "Part of it is done.");
	return { bed, pi, say, work };
}

test.each([
	["in a few words", [], "Go ahead."],
	[
		"at length",
		[],
		"Looks good. Skip step 7, keep the old helper exported for now, and run the tests after each step.",
	],
	[
		"after a question",
		["Does step 3 change the public API in a way that the mobile client would notice?"],
		"Go ahead.",
	],
])("a plan that was accepted %s is carried word for word, and Pi alone loses it", async (_how, questions, approval) => {
	for (const extension of [undefined, false]) {
		const { bed, pi, say, work } = await open({ extension });
		await say("Write a plan.", PLAN);
		for (const question of questions) await say(question, "No, it does not.");
		await work(approval);
		await pi.compact();
		await pi.prompt("Now do 7.");
		expect(bed.provider.lastRequest("agent").text.includes(PLAN)).toBe(extension !== false);
		await pi.close();
	}
});

test.each(["as-user", "as-custom"])("a plan that an extension hands over %s is carried, and labelled", async (how) => {
	const { bed, pi } = await open({
		smartCompaction: { preset: "instant", thresholdMode: "hard", hardLimitTokens: 30_000 },
	});
	bed.provider.agent.queue(...Array.from({ length: 4 }, () => emit(36_000)));
	const settled = pi.nextEvent("agent_settled");
	await pi.command(`/${how}`);
	await settled;
	expect((await pi.compactions())[0].summary).toContain(`[extension, current]\n\`\`\`\n${PLAN}\n`);
});

test("a plan that the summarizer names outlasts the latest dialogue, until it is dropped", async () => {
	const { bed, pi, say, work } = await open();
	await say("Write a plan.", PLAN);
	const answer = (keeps) => (request) => {
		const id = /^\[(\w+)\] \(agent\) 1\. In module0/m.exec(request.lastText)?.[1];
		const line = keeps === undefined ? "" : `\n<keep-user-messages>${keeps ? id : ""}</keep-user-messages>`;
		return summaryText() + logIfAsked(request) + line;
	};
	const carried = [];
	for (const keeps of [true, undefined, true, false]) {
		for (const n of [1, 2, 3])
			await say(`Explain ${carried.length}.${n}.`, `About ${carried.length}.${n}: ${"so it goes. ".repeat(800)}`);
		await work("Go on.");
		bed.provider.summary.queue(answer(keeps));
		carried.push((await pi.compact()).summary.includes(PLAN));
	}
	expect(carried).toEqual([true, true, true, false]);
});

test("a reply that is too long keeps both ends, and recall reads the rest by its id", async () => {
	const { bed, pi, say, work } = await open();
	await say("Explain.", `START ${"so it goes. ".repeat(1500)}MIDDLE ${"so it goes. ".repeat(1500)}END`);
	await work("Go on.");
	const { summary } = await pi.compact();
	const [, id] = /START.*more characters in entry (\w+)\].*END/s.exec(summary);
	expect(summary).not.toContain("MIDDLE");
	expect(summary.length).toBeLessThan(24_000);
	await say("Look it up.", { toolCalls: [{ name: "recall", args: { id } }] });
	expect(bed.provider.lastRequest("agent").text).toMatch(/Look it up.*page 1 of \d+.*START so it goes/s);
});

test.each(["instant", "extractive"])("under %s, each short answer stands after its own question", async (preset) => {
	const { pi, say, work } = await open({ smartCompaction: { preset } });
	await say("Clean up.", "Drop the invoices?");
	await say("no", "Delete the temp files?");
	await say("yes", "Push?");
	await say("no", "Fine.");
	await work("Go on.");
	expect((await pi.compact()).summary).toMatch(/invoices\?\n- no\n.*files\?\n- yes\n.*Push\?\n- no\n/);
});

test("an extension's plan is still under way after Escape, and its notices during the run are no request", async () => {
	const { bed, pi } = await open();
	const held = hold(emit(300));
	bed.provider.agent.queue(emit(300), held);
	await pi.command("/as-user");
	await held.request;
	await pi.abort();
	await pi.idle();
	const notify = async () => {
		await pi.session.sendUserMessage("JOB FINISHED", { deliverAs: "steer" });
		return emit(3000);
	};
	const stopped = hold("Done.");
	bed.provider.agent.queue(notify, emit(3000), emit(3000), stopped);
	const run = pi.prompt("continue");
	await stopped.request;
	await pi.abort();
	await run;
	const { summary } = await pi.compact();
	expect(summary).toContain(PLAN);
	expect(summary).not.toContain("JOB FINISHED");
});

test("an extension's plan is carried while the kept messages are its work, though that has ended", async () => {
	const { bed, pi } = await open();
	bed.provider.agent.queue(emit(3000), emit(3000));
	const settled = pi.nextEvent("agent_settled");
	await pi.command("/as-custom");
	await settled;
	expect((await pi.compact()).summary).toContain(`[extension]\n\`\`\`\n${PLAN}`);
});
