// Seeing, correcting and undoing a compaction.
import { describe, expect, test } from "vitest";
import { storedState } from "../../src/pipeline/record.ts";
import { callTool, createBed, emit, generateSession, hold, httpError, summaryText } from "../bed/index.ts";

const ORIGINAL = "Only the first message says QUOKKA.";
const warnings = (pi) => pi.notifications.filter(({ level }) => level !== "info").map(({ message }) => message);

async function compacted(preset = "default", options = {}) {
	const bed = await createBed({ smartCompaction: { preset }, ...options });
	const session = generateSession({ tokens: 40_000 }, bed.session().user("Go").tool("read", { path: "a" }, ORIGINAL));
	const pi = await bed.start({ session });
	await pi.compact();
	await pi.prompt("A LATER TURN");
	const seen = async (by = pi) => {
		await by.prompt("Next.");
		return bed.provider.lastRequest("agent").text;
	};
	return { bed, pi, seen };
}

describe.each(["default", "instant", "extractive", "native", "project-state"])("under %s", (preset) => {
	test("edit, redo and undo keep later turns, only append, and survive a restart", async () => {
		const { bed, pi, seen } = await compacted(preset);
		const before = await pi.entries();
		const first = (await pi.compactions())[0].summary;
		expect(await pi.command("/smart-compaction show")).toBe(first);

		pi.answer("MY CORRECTION, and nothing else.");
		await pi.command("/smart-compaction edit");
		expect(await seen()).toMatch(/MY CORRECTION.*A LATER TURN/s);

		await pi.command("/smart-compaction redo the quokka");
		expect(await seen()).not.toContain("MY CORRECTION");
		if (preset !== "extractive")
			expect(
				bed.provider.requestsOf(({ kind, text }) => kind !== "agent" && /QUOKKA.*the quokka/s.test(text)),
			).not.toEqual([]);

		await pi.command("/smart-compaction undo");
		expect(await seen()).toContain("MY CORRECTION");
		await pi.command("/smart-compaction undo");
		expect(await seen()).toContain(first);
		await pi.command("/smart-compaction undo");
		expect(warnings(pi).filter((message) => !message.includes("project state"))).toEqual([]);

		const again = await pi.restart();
		expect(await seen(again)).toMatch(/QUOKKA.*A LATER TURN/s);
		expect((await again.entries()).slice(0, before.length)).toEqual(before);
		expect(await again.command("/smart-compaction undo")).toContain("no checkpoint");
		await again.close();
		expect(await seen(await bed.start({ session: again.sessionFile, extension: false }))).toContain(ORIGINAL);
	});

	test("the next compaction builds on an edit, and a pin is in every one", async () => {
		const { bed, pi, seen } = await compacted(preset);
		await pi.command("/smart-compaction pin NEVER PUSH");
		pi.answer("MY CORRECTION, and nothing else.");
		await pi.command("/smart-compaction edit");
		bed.provider.agent.queue(emit(50_000), emit(50_000));
		await pi.prompt("Work.");
		const sent = bed.provider.requests.length;
		const { summary } = await pi.compact();
		const summarized = bed.provider.requests
			.slice(sent)
			.map(({ text }) => text)
			.join();
		expect(preset === "extractive" ? summary : summarized).toContain("MY CORRECTION");
		expect(await seen()).toContain("NEVER PUSH");
	});

	test("context charts what fills it", async () => {
		const { pi } = await compacted(preset);
		const start = preset === "instant" ? "120k" : "183.6k";
		expect(await pi.command("/smart-compaction context")).toMatch(
			new RegExp(`of 200k\\n.*█.*checkpoint.*Largest items.*starts at ${start} tokens\\. No draft`, "s"),
		);
	});
});

test("an edit covers the log, and undo brings the old one back", async () => {
	const bed = await createBed({ smartCompaction: { preset: "instant" } });
	bed.provider.summary.queue(`${summaryText()}\n<log>\nChose floats.\n</log>`);
	const pi = await bed.rpc({ session: bed.generate({ tokens: 40_000 }) });
	await pi.compact();
	pi.answer(`${summaryText()}\n<log>\nChose cents.\n</log>`);
	await pi.command("/smart-compaction edit");
	expect(pi.dialogs.at(-1).prefill).toContain("<log>\nChose floats.\n</log>");
	const log = () => pi.command("/smart-compaction recall Chose");
	expect(await log()).toMatch(/log-1 .*\n```\nChose cents\./);
	await pi.command("/smart-compaction undo");
	expect(await log()).toMatch(/log-1 .*\n```\nChose floats\./);
	expect(await log()).not.toContain("cents.");
});

test("undo is refused, with the sizes, if it would not fit", async () => {
	const { bed, pi } = await compacted("default", { model: { contextWindow: 64_000 } });
	bed.provider.agent.queue(emit(80_000));
	await pi.prompt("Work.");
	expect(await pi.command("/smart-compaction undo")).toMatch(
		/would not fit.* to [\d.]+k tokens, and the window is 64k/,
	);
	expect(await pi.compactions()).toHaveLength(1);
});

test("an undone compaction does not come straight back, but does once the context has grown", async () => {
	const bed = await createBed({ smartCompaction: { thresholdMode: "hard", hardLimitTokens: 40_000 } });
	const first = await bed.rpc({ session: bed.generate({ tokens: 45_000 }) });
	await first.prompt("Go.");
	await first.command("/smart-compaction undo");
	const pi = await first.restart();
	await pi.prompt("More.");
	expect(bed.provider.requestsOf("summary")).toHaveLength(1);
	bed.provider.agent.queue(emit(50_000), emit(50_000));
	await pi.prompt("Work.");
	expect(bed.provider.requestsOf("summary")).toHaveLength(2);
});

test("undo is refused after an overflow, which the estimate did not foresee", async () => {
	const bed = await createBed();
	bed.provider.agent.queue(httpError(400, "prompt is too long: 221755 tokens > 200000 maximum"));
	const pi = await bed.rpc({ session: bed.generate({ tokens: 40_000 }) });
	await pi.prompt("Go.");
	expect(await pi.command("/smart-compaction undo")).toContain("refused it as too large");
});

test("/compact works right after undo", async () => {
	const { pi } = await compacted();
	await pi.command("/smart-compaction undo");
	expect((await pi.compact("the tests")).summary).toContain("Resume anchor");
});

test("a redo that fails leaves the checkpoint, however full the context once was", async () => {
	const { bed, pi } = await compacted("instant", { model: { contextWindow: 46_000 } });
	const before = await pi.compactions();
	bed.provider.summary.always(httpError(401));
	expect(await pi.command("/smart-compaction redo")).toContain("401");
	expect(await pi.compactions()).toEqual(before);
});

test("standing wishes reach every summary request", async () => {
	const bed = await createBed();
	const pi = await bed.rpc({ session: bed.generate({ tokens: 40_000 }) });
	await pi.command("/smart-compaction instructions Keep all SQL.");
	expect(await pi.command("/smart-compaction summary-words lots")).toContain("number of words");
	await pi.command("/smart-compaction summary-words 2,500");
	await pi.compact("the tests");
	expect(bed.provider.lastRequest("summary").text).toMatch(/about 2500 words.*Keep all SQL\.\n\nthe tests/s);
	expect(await pi.command("/smart-compaction instructions off")).toBe("Instructions: not set");
});

test("/tree says which pins stay behind", async () => {
	const bed = await createBed();
	const session = bed.session().user("One").assistant("Yes.");
	const fork = session.lastId;
	const pi = await bed.sdk({ session: session.user("Two").assistant("Yes."), ui: true });
	await pi.command("/smart-compaction pin NEVER PUSH");
	await pi.session.navigateTree(fork);
	expect(warnings(pi)).toEqual([expect.stringContaining("NEVER PUSH")]);
});

test.each([
	["rereads the same files", 3, 1],
	["reads new files", 30, 0],
])("an agent that %s gets %d files and %d warnings of a loop", async (_what, count, expected) => {
	const files = Object.fromEntries(
		Array.from({ length: count }, (_, n) => [`f${n}.txt`, `line of ${n}\n`.repeat(1900) + "x".repeat(20_000)]),
	);
	const bed = await createBed({
		files,
		smartCompaction: { thresholdMode: "hard", hardLimitTokens: 30_000 },
		settings: { compaction: { keepRecentTokens: 1000 } },
	});
	bed.provider.agent.queue(...Array.from({ length: 20 }, (_, n) => callTool("read", { path: `f${n % count}.txt` })));
	const pi = await bed.sdk({ ui: true });
	await pi.prompt("Study them.");
	expect((await pi.compactions()).length).toBeGreaterThan(3);
	expect(warnings(pi).filter((message) => message.includes("in a loop"))).toHaveLength(expected);
	expect(bed.provider.requestsOf("agent").some(({ text }) => text.includes("Stop rereading"))).toBe(expected > 0);
});

test("an abort cancels redo", async () => {
	const { bed, pi } = await compacted();
	const held = hold(summaryText({ goal: "The unwanted text." }));
	bed.provider.summary.queue(held);
	const redo = pi.command("/smart-compaction redo");
	await held.request;
	await pi.abort();
	expect(await redo).toContain("Cancelled. The checkpoint is unchanged.");
	expect(await pi.compactions()).toHaveLength(1);
});

test("edit opens no editor whose text it could not save", async () => {
	const { bed, pi } = await compacted();
	bed.write(bed.agentPath("smart-compaction.json"), "{ oops");
	expect(await pi.command("/smart-compaction edit")).toContain("smart-compaction.json");
	expect(pi.dialogs).toEqual([]);
});

test("an undone checkpoint hands no plugin state on", async () => {
	const { pi } = await compacted();
	const stateOf = async () => storedState(await pi.entries());
	expect(await stateOf()).toHaveProperty("retained-identifiers");
	await pi.command("/smart-compaction undo");
	expect(await stateOf()).toEqual({});
});
