// Sizes follow the provider's counts, and counts are held against what was sent.
import { describe, expect, test } from "vitest";
import { compactSession, inspectSession } from "../../../src/library/index.ts";
import { APIS, callTool, createBed, emit, summaryText } from "../../bed/index.ts";

const FREE = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
const JAPANESE = "請求書の税率と端数処理の規則を確認します。";
const DIGITS = "40 17 93 28 65 ";
const ENGLISH = "The parser hands each token to its caller. ";

/** A tokenizer for which Japanese and digits are dense. */
function countTokens(text) {
	const dense = text.match(/[\u3000-\u9fff\d]/g)?.length ?? 0;
	return dense * 0.9 + (text.length - dense) / 4;
}

/** Tool calls whose results have about `tokens` tokens each. */
function steps(bed, count, text, tokens = 3000) {
	const path = bed.write(`${text.length}-${tokens}.txt`, `${text}\n`.repeat(tokens / countTokens(`${text}\n`)));
	return Array.from({ length: count }, (_, at) => callTool("read", { path, limit: 2000 + at }));
}
const amount = (text) => Number.parseFloat(text) * (text.endsWith("k") ? 1000 : 1);
const warnings = (pi) => pi.notifications.filter(({ level }) => level !== "info").map(({ message }) => message);
const cutWarnings = (pi) => warnings(pi).filter((message) => message.includes("cuts long prompts"));
const counted = (reply, input) => ({ ...reply, usage: { input, cacheRead: 0, cacheWrite: 0 } });
const statusSize = async (pi) => amount(/Context: ([\d.]+k?)/.exec(await pi.command("/smart-compaction"))[1]);
const expectNear = (size, real) => expect(Math.abs(size / real - 1), `${size} for ${real}`).toBeLessThan(0.1);

async function nextRequest(bed, pi) {
	await pi.prompt("Go on.");
	return bed.provider.lastRequest("agent").tokens;
}

/** Drops tool output but for the last three results, at the given event. */
const pruner = (event) => `export default (pi) => pi.on("${event}", ({ messages, payload }) => {
	const list = messages ?? payload.messages;
	const results = list.filter(({ role }) => role === "toolResult" || role === "tool").slice(0, -3);
	const stub = messages ? [{ type: "text", text: "pruned" }] : "pruned";
	const pruned = list.map((message) => (results.includes(message) ? { ...message, content: stub } : message));
	return messages ? { messages: pruned } : { ...payload, messages: pruned };
})`;

describe("dense text", () => {
	test.each([
		["Japanese", JAPANESE, JAPANESE],
		["digits", DIGITS, DIGITS],
		["digits after English", ENGLISH, DIGITS],
		["English after digits", DIGITS, ENGLISH],
	])("%s: 20k are kept, and the figures are true, also after a restart and in the library", async (_name, ...texts) => {
		const bed = await createBed({ provider: { countTokens } });
		bed.provider.agent.queue(...texts.flatMap((text) => steps(bed, 9, text)));
		const first = await bed.sdk({ ui: true });
		await first.prompt("Read.");
		const before = bed.provider.lastRequest("agent").tokens;
		const options = { agentDir: bed.agentDir, preset: "extractive" };
		const report = await inspectSession(first.sessionFile, options);
		expectNear(report.contextTokens, before);
		expectNear(report.parts[0].tokens, 54_000);
		expectNear((await compactSession(first.sessionFile, options)).tokensAfter, 20_000);

		const second = await first.restart();
		expectNear(await statusSize(second), before);
		const { tokensAfter } = (await second.compact()).details.pipeline;
		const pi = await second.restart();
		const shown = await statusSize(pi);
		const real = await nextRequest(bed, pi);
		for (const size of [tokensAfter, shown, 21_000]) expectNear(size, real);
	});

	test.each([2.8, 5])("a resumed session follows its first count at %d characters a token", async (chars) => {
		const bed = await createBed({ provider: { countTokens: (text) => text.length / chars } });
		const pi = await bed.sdk({ session: bed.generate({ tokens: 100_000 }) });
		await pi.prompt("Go on.");
		const { tokensAfter } = (await pi.compact()).details.pipeline;
		expectNear(tokensAfter, await nextRequest(bed, pi));
	});

	test.each([
		["default", 65_536, JAPANESE],
		["default", 32_768, DIGITS],
		["instant", 32_768, JAPANESE],
	])("%s works through a window of %d without a refusal", async (preset, contextWindow, text) => {
		const model = { contextWindow, maxTokens: 8192 };
		const bed = await createBed({ model, provider: { countTokens }, smartCompaction: { preset } });
		bed.provider.agent.queue(...steps(bed, 36, text));
		const pi = await bed.sdk();
		expect(await pi.prompt("Read.")).toBe("Done.");
		expect(bed.provider.requestsOf(({ refusal }) => !!refusal)).toEqual([]);
		expect((await pi.compactions()).length).toBeLessThanOrEqual((3 * 108_000) / contextWindow);
	});

	test("a transcript is split by the session's counts, so that no request is refused", async () => {
		const options = { models: [{ contextWindow: 16_000 }], smartCompaction: { model: "other/helper" } };
		const bed = await createBed({ ...options, provider: { countTokens } });
		const pi = await bed.sdk();
		for (let turn = 0; turn < 20; turn++) await pi.prompt(`${turn}: ${DIGITS.repeat(300)}`);
		await pi.compact();
		expect(bed.provider.requestsOf("summary").length).toBeGreaterThan(2);
		expect(bed.provider.requestsOf(({ refusal }) => !!refusal)).toEqual([]);
	});

	test("a paste that only its density makes too large is still answered", async () => {
		const bed = await createBed({ model: { contextWindow: 32_768, maxTokens: 4096 }, provider: { countTokens } });
		const pi = await bed.sdk();
		await pi.prompt("Hello.");
		await pi.prompt(JAPANESE.repeat(2200));
		await pi.idle();
		expect(bed.provider.requestsOf("agent").map(({ status }) => status)).toEqual([200, 400, 200]);
	});
});

test.each([false, true])("thinking counts as the provider counts it (dropped: %s)", async (dropsEarlierThinking) => {
	const bed = await createBed({ thinking: "high", provider: { dropsEarlierThinking } });
	const pi = await bed.sdk({ ui: true });
	for (let run = 0; run < 4; run++) {
		bed.provider.agent.queue(...steps(bed, 3, ENGLISH).map((step) => ({ ...step, thinking: "Hm. ".repeat(3000) })));
		await pi.prompt("Work.");
	}
	const { tokensAfter } = (await pi.compact()).details.pipeline;
	expectNear(tokensAfter, await nextRequest(bed, pi));
});

test.each(APIS)("%s: the form of a body is not taken for pruning", async (api) => {
	const bed = await createBed({ api, settings: { compaction: { keepRecentTokens: 500 } } });
	const pi = await bed.sdk();
	await pi.prompt("Hello.");
	await pi.prompt("More. ".repeat(360));
	expect((await pi.compact()).summary).toContain("Resume anchor");
	expect((await pi.entries()).filter(({ customType }) => customType === "pi-compaction-pruned-size")).toEqual([]);
});

describe("a count that jumps", () => {
	test.each([190_000, 250_000])("to %d once starts no compaction, and teaches nothing", async (input) => {
		const bed = await createBed();
		const pi = await bed.sdk({ session: bed.generate({ tokens: 60_000 }), ui: true });
		bed.provider.agent.queue(emit(400), counted({ text: "Done." }, input));
		await pi.prompt("Work.");
		const shown = await statusSize(pi);
		expectNear(shown, await nextRequest(bed, pi));
		expect(await pi.compactions()).toEqual([]);
		const { tokensAfter } = (await pi.compact()).details.pipeline;
		expectNear(tokensAfter, await nextRequest(bed, pi));
	});

	test("is believed when the next count agrees", async () => {
		const bed = await createBed({ smartCompaction: { thresholdMode: "hard", hardLimitTokens: 100_000 } });
		const pi = await bed.sdk({ session: bed.generate({ tokens: 60_000 }) });
		await pi.prompt("Hello.");
		bed.provider.options.countTokens = (text) => text.length / 2;
		bed.provider.agent.queue(emit(400), emit(400));
		await pi.prompt("Work.");
		expect(bed.provider.requests.map(({ kind }) => kind[0]).join("")).toBe("aaasa");
	});

	test("is believed at once after an image, and says nothing of the text", async () => {
		const bed = await createBed({ provider: { imageTokens: 30_000 } });
		const pi = await bed.sdk({ ui: true });
		bed.provider.agent.queue(emit(4000), emit(50, { imageBytes: 300 }));
		await pi.prompt("Look.");
		expectNear(await statusSize(pi), bed.provider.lastRequest("agent").tokens);
		bed.provider.agent.queue(...steps(bed, 12, ENGLISH));
		await pi.prompt("Read.");
		await pi.compact();
		expectNear(await nextRequest(bed, pi), 21_000);
	});
});

describe("a server that cuts the prompt", () => {
	/** Drops the oldest messages, as Ollama does. */
	function byMessages(request, window) {
		let tokens = request.tokens;
		for (const { text = "" } of request.messages.slice(0, -1))
			if (tokens > window) tokens -= Math.ceil(text.length / 4);
		return Math.min(tokens, window);
	}
	const toHalf = ({ tokens }, window) => (tokens > window ? window / 2 + 2 : tokens);

	async function cutting(count, { window = 20_000, ...options } = {}) {
		const bed = await createBed({ api: "openai-completions", model: { cost: FREE }, ...options });
		const server = { window };
		const replies = [];
		bed.provider.agent.always((request) =>
			counted(replies.shift() ?? { text: "Done." }, count(request, server.window)),
		);
		bed.provider.summary.always((request) => {
			const goal = request.tokens > server.window ? "BLIND" : "Seen.";
			return counted({ text: summaryText({ goal }) }, count(request, server.window));
		});
		return { bed, server, replies };
	}

	test.each([
		["by messages", byMessages, {}],
		["to half", toHalf, {}],
		["while the model thinks", byMessages, { thinking: "Hm. ".repeat(100) }],
	])("%s is found from the agent's requests, and kept to after a restart", async (_how, count, reply) => {
		const { bed, replies } = await cutting(count);
		const work = () => Array.from({ length: 16 }, (_, at) => ({ ...emit(6000 + ((at * 2719) % 5000)), ...reply }));
		const tooLong = () => bed.provider.requestsOf(({ tokens }) => tokens > 20_000).length;
		const pi = await bed.sdk({ ui: true });
		replies.push(...work());
		await pi.prompt("Work.");
		expect(cutWarnings(pi)).toEqual([expect.stringMatching(/about (1[89]|20)[\d.]*k tokens.*contextWindow/s)]);
		const cut = tooLong();
		expect(cut).toBeLessThanOrEqual(5);
		replies.push(...work());
		const again = await pi.restart();
		await again.prompt("More.");
		expect(tooLong()).toBe(cut);
		expect((await again.compactions()).map(({ summary }) => summary).join()).not.toContain("BLIND");
	});

	test("is forgotten once Pi is given another window", async () => {
		const { bed, server, replies } = await cutting(byMessages);
		replies.push(...steps(bed, 12, ENGLISH));
		const pi = await bed.sdk({ ui: true });
		await pi.prompt("Work.");
		expect(await pi.command("/smart-compaction")).toContain("Learned window");
		server.window = 65_536;
		bed.write(bed.agentPath("models.json"), bed.read(bed.agentPath("models.json")).replaceAll("200000", "65536"));
		expect(await (await pi.restart()).command("/smart-compaction")).not.toContain("Learned window");
	});

	test("is forgotten as the warning says, where Pi had the right window all along", async () => {
		const { bed, replies } = await cutting(byMessages);
		replies.push(...steps(bed, 12, ENGLISH));
		const pi = await bed.sdk({ ui: true });
		await pi.prompt("Work.");
		expect(cutWarnings(pi)).toEqual([expect.stringContaining("choose the model again")]);
		await pi.setModel("loop", "main");
		expect(await pi.command("/smart-compaction")).not.toContain("Learned window");
	});

	test("under 8,000 tokens stops compaction, until a count shows that it was raised", async () => {
		const { bed, server, replies } = await cutting(byMessages, { window: 4096 });
		replies.push(...steps(bed, 8, ENGLISH, 5000));
		const pi = await bed.sdk({ ui: true });
		await pi.prompt("Work.");
		expect(cutWarnings(pi)).toEqual([expect.stringContaining("too small to compact")]);
		await expect(pi.compact()).rejects.toThrow();
		expect(bed.provider.requestsOf("summary")).toEqual([]);
		server.window = 200_000;
		await pi.prompt("Go on.");
		expect((await pi.compact()).summary).toContain("Seen.");
	});

	test.each([
		["the session's model", {}],
		["another model", { smartCompaction: { model: "other/helper" } }],
	])("on %s gets the transcript in parts, and its blind answer is not stored", async (_which, options) => {
		const { bed } = await cutting(byMessages, { window: 12_000, ...options });
		const pi = await bed.sdk({ session: bed.generate({ tokens: 80_000 }), ui: true });
		const { summary, details } = await pi.compact();
		expect(summary).not.toContain("BLIND");
		expect(details.stretches).toBeGreaterThan(2);
		expect(bed.provider.requestsOf(({ tokens }) => tokens > 12_000)).toHaveLength(2);
		expect(cutWarnings(pi)).toHaveLength(1);
	});

	test("is noticed when only the instruction tips the cached request over", async () => {
		const { bed, server, replies } = await cutting(byMessages, { window: 200_000 });
		const pi = await bed.sdk();
		replies.push(...steps(bed, 12, ENGLISH));
		await pi.prompt(ENGLISH.repeat(100));
		server.window = bed.provider.lastRequest("agent").tokens + 100;
		expect((await pi.compact()).summary).not.toContain("BLIND");
	});

	test.each([
		["reports nothing", {}, () => 0],
		["leaves out what it had cached", {}, ({ tokens }, previous) => tokens - (previous?.tokens ?? 0)],
		["counts sparsely", { provider: { countTokens: (text) => text.length / 9 } }],
		[
			"drops earlier thinking",
			{ api: "anthropic-messages", thinking: "high", provider: { dropsEarlierThinking: true } },
		],
		["stands behind a pruner", { after: [pruner("context")] }],
		["stands behind a pruner that loads last", { after: [pruner("context_with_system")] }],
		["stands behind a pruner of bodies", { after: [pruner("before_provider_request")] }],
	])("is not one that %s", async (_what, options, count = ({ tokens }) => tokens) => {
		const reported = (request) => count(request, bed.provider.requests.at(-2));
		const { bed, replies } = await cutting(reported, { window: Infinity, ...options });
		const pi = await bed.sdk({ ui: true });
		for (let run = 8; run > 0; run--) {
			const thinking = options.thinking && "Hm. ".repeat(run * 4000);
			replies.push(...steps(bed, options.thinking ? 1 : 3, ENGLISH, 4000).map((step) => ({ ...step, thinking })));
			await pi.prompt("Work.");
		}
		if (options.after) expectNear(await statusSize(pi), bed.provider.lastRequest("agent").tokens);
		await pi.compact();
		expect(cutWarnings(pi)).toEqual([]);
		expect(bed.provider.requestsOf("summary").length).toBeLessThanOrEqual(2);
	});
});

test("a restart beside a pruner starts no compaction", async () => {
	const bed = await createBed({ model: { contextWindow: 64_000 }, after: [pruner("context")] });
	bed.provider.agent.queue(...steps(bed, 30, ENGLISH));
	const first = await bed.sdk({ ui: true });
	await first.prompt("Work.");
	const pi = await first.restart();
	expectNear(await statusSize(pi), await nextRequest(bed, pi));
	expect(await pi.compactions()).toEqual([]);
});

describe("undo", () => {
	test("near the limit is followed by a compaction, not an overflow", async () => {
		const bed = await createBed();
		const pi = await bed.sdk({ session: bed.generate({ tokens: 178_000 }), ui: true });
		bed.provider.agent.queue(emit(24_000), emit(20_000));
		await pi.prompt("Work.");
		const [, then] = /→ ([\d.]+k)/.exec(await pi.command("/smart-compaction undo"));
		expect(await pi.command("/smart-compaction")).not.toMatch(/Paused|another extension/);
		expect(await pi.command("/smart-compaction context")).toContain("The next compaction waits");
		expectNear(amount(then), await nextRequest(bed, pi));
		bed.provider.agent.queue(emit(28_000), emit(28_000), emit(28_000));
		await pi.prompt("More.");
		expect(bed.provider.requestsOf(({ refusal }) => !!refusal)).toEqual([]);
	});

	test.each([false, true])("beside a pruner goes by what was sent (restarted: %s)", async (isRestarted) => {
		const bed = await createBed({ model: { contextWindow: 64_000 }, after: [pruner("context")] });
		bed.provider.agent.queue(...steps(bed, 30, ENGLISH));
		let pi = await bed.sdk({ ui: true });
		await pi.prompt("Work.");
		await pi.compact();
		await pi.prompt("More.");
		if (isRestarted) pi = await pi.restart();
		expect(await pi.command("/smart-compaction undo")).toContain("Undone");
		expect(await nextRequest(bed, pi)).toBeLessThan(20_000);
		expect(bed.provider.requestsOf("summary")).toHaveLength(1);
	});
});

test("the status, last and inspect describe the compactions that stand", async () => {
	const bed = await createBed({ smartCompaction: { preset: "instant" } });
	const pi = await bed.rpc({ session: bed.generate({ tokens: 40_000 }) });
	const replaced = async () => /^Replaced: [1-9].*/m.exec(await pi.command("/smart-compaction last"))?.[0];
	const listed = async () => (await inspectSession(pi.sessionFile, { agentDir: bed.agentDir })).compactions;
	await pi.compact();
	const first = await replaced();
	pi.answer("My own text.");
	await pi.command("/smart-compaction edit");
	expect(await replaced()).toBe(first);
	expect(await pi.command("/smart-compaction")).toMatch(/Last compaction: just now \(edited since\), 40[\d.]*k →/);
	expect(await pi.command("/smart-compaction last")).toMatch(/^Checkpoint: [\d.]+k? tokens \(summary \d, [^-\n]*\)$/m);

	bed.provider.agent.queue(callTool("emit", { chars: 50_000 }));
	await pi.prompt("Work.");
	await pi.compact();
	await pi.command("/smart-compaction redo");
	expect(await listed()).toMatchObject([{ revised: "edited" }, { revised: "written again" }]);
	for (let count = 0; count < 3; count++) await pi.command("/smart-compaction undo");
	expect(await listed()).toMatchObject([{ writtenBy: "instant", revised: undefined }]);
	expect(await replaced()).toMatch(first.split(",")[0]);
	await pi.command("/smart-compaction undo");
	expect(await listed()).toEqual([]);
	expect(await pi.command("/smart-compaction last")).toContain("was undone");
	expect(await pi.command("/smart-compaction")).toContain("Last compaction: undone");
});

test("context does not name a start that has passed", async () => {
	const bed = await createBed({ smartCompaction: { preset: "instant" } });
	const pi = await bed.sdk({ session: bed.generate({ tokens: 180_000 }), ui: true });
	expect(await pi.command("/smart-compaction context")).toContain("The next compaction is due now.");
});
