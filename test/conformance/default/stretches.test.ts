import { expect, test } from "vitest";
import { compact, conversation, failedCompaction, sixSections } from "../../../src/testing/index.ts";
import { createBed } from "../../bed/index.ts";

const bytesOf = ({ context }) => Buffer.byteLength(JSON.stringify(context));
const marksIn = (text) => text.match(/MARK-\d+/g) ?? [];
const allMarks = (count) => Array.from({ length: count }, (_, n) => `MARK-${n}`);

function history(count, chars, builder = conversation({ cwd: "/no/such/project" }), filler = "word ") {
	for (const mark of allMarks(count)) builder.user(`${mark} ${filler.repeat(chars / filler.length)}`);
	return builder;
}

test("every message is summarized once, oldest first, each stretch folded into the running checkpoint", async () => {
	let round = 0;
	const model = { contextWindow: 32_000, maxTokens: 4000 };
	const { requests, details } = await compact(history(60, 4000), {
		model,
		replies: [() => sixSections(`ROUND ${++round}.`)],
	});

	expect(requests.flatMap(({ text }) => marksIn(text))).toEqual(allMarks(60));
	expect(details).toMatchObject({ stretches: 4, attempts: 4 });
	for (const [index, request] of requests.entries()) {
		expect(bytesOf(request)).toBeLessThanOrEqual((32_000 - 4000) * 3);
		expect(request.text.includes(`ROUND ${index}.`)).toBe(index > 0);
	}
});

test("a stretch holds at most 3.5 MB, however large the window", async () => {
	const { requests } = await compact(history(40, 100_000), { model: { contextWindow: 10_000_000 } });
	expect(requests).toHaveLength(2);
	expect(bytesOf(requests[0])).toBeGreaterThan(3_300_000);
	expect(bytesOf(requests[0])).toBeLessThanOrEqual(3_500_000);
});

test("a stretch holds at most maxRequestBytes", async () => {
	const { requests } = await compact(history(60, 4000), { settings: { maxRequestBytes: 100_000 } });
	expect(requests.flatMap(({ text }) => marksIn(text))).toEqual(allMarks(60));
	expect(Math.max(...requests.map(bytesOf))).toBeLessThanOrEqual(100_000);
});

test("the parts of a message stay in one stretch, and the first stretch gets the previous checkpoint", async () => {
	const chat = conversation({ cwd: "/no/such/project" }).user("Old").compaction("EARLIER CHECKPOINT");
	const parts = (mark) =>
		[...Array(7).keys()].map((n) => ({ type: "text", text: `${mark} ${String(n).repeat(1000)}` }));
	for (const mark of allMarks(30)) chat.assistant(parts(mark));
	const { requests } = await compact(chat, { model: { contextWindow: 32_000, maxTokens: 4000 } });
	expect(requests.length).toBeGreaterThan(2);
	expect(requests.flatMap(({ text }) => [...new Set(marksIn(text))])).toEqual(allMarks(30));
	expect(requests[0].text).toContain("EARLIER CHECKPOINT");
});

test("an output limit as large as the window reserves only a quarter of it", async () => {
	const { requests } = await compact(history(50, 4000), { model: { contextWindow: 100_000, maxTokens: 100_000 } });
	expect(requests).toHaveLength(1);
	expect(bytesOf(requests[0]) / 3 + requests[0].model.maxTokens).toBeLessThanOrEqual(100_000);
});

test("one message larger than a stretch is excerpted to fit", async () => {
	const chat = history(1, 10).user(`FIRST ${"word ".repeat(100_000)} LAST`);
	const { requests } = await compact(chat, { model: { contextWindow: 32_000, maxTokens: 4000 } });
	expect(requests.at(-1).text).toMatch(/FIRST .*characters left out.* LAST/s);
	expect(Math.max(...requests.map(bytesOf))).toBeLessThanOrEqual(84_000);
});

test("each stretch is checked for its own facts, and the last for all", async () => {
	const chat = history(45, 4000, conversation({ cwd: "/no/such/project" }).user("Early 10.0.0.1")).user(
		"Late 10.0.0.2",
	);
	const { requests, sections } = await compact(chat, { model: { contextWindow: 32_000, maxTokens: 4000 } });
	expect(requests[0].text).not.toContain("10.0.0.2");
	expect(requests).toHaveLength(3);
	expect(requests[1].text).toContain("- 10.0.0.1\n</previous-checkpoint>");
	expect(requests[1].text).not.toContain("10.0.0.2");
	expect(sections["retained-identifiers"]).toBe("- 10.0.0.2\n- 10.0.0.1");
});

test("a stretch that fails every attempt cancels the compaction", async () => {
	const setup = { model: { contextWindow: 32_000, maxTokens: 4000 }, replies: [sixSections(), { status: 500 }] };
	expect((await failedCompaction(history(60, 4000), setup)).requests).toHaveLength(3);
});

test("a provider that refuses every size is given up on", async () => {
	const { requests } = await failedCompaction(history(60, 4000), { replies: [{ status: 413 }] });
	expect(requests.length).toBeLessThan(15);
});

test("when the provider counts more tokens than we did, the stretch is split and nothing is skipped", async () => {
	const bed = await createBed({
		model: { contextWindow: 40_000, maxTokens: 4000 },
		provider: { countTokens: (text) => Buffer.byteLength(text) },
		settings: { compaction: { keepRecentTokens: 1 } },
	});
	const pi = await bed.sdk({ session: history(40, 1000, bed.session(), "한국어로 ").assistant("Ok") });
	await pi.compact();

	const requests = bed.provider.requestsOf("summary");
	expect(requests[0].refusal).toBe("overflow");
	expect(requests.filter(({ status }) => status === 200).flatMap(({ text }) => marksIn(text))).toEqual(allMarks(40));
});

test("an 8k model is left room to answer", async () => {
	const bed = await createBed({
		model: { contextWindow: 8192, maxTokens: 8192 },
		settings: { compaction: { keepRecentTokens: 1 } },
	});
	const pi = await bed.sdk({ session: history(20, 2000, bed.session()).assistant("Ok") });
	await pi.compact();
	for (const { maxTokens, tokens } of bed.provider.requestsOf("summary")) {
		expect(maxTokens).toBeGreaterThanOrEqual(2000);
		expect(maxTokens + tokens).toBeLessThanOrEqual(8192);
	}
});
