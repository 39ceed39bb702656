import { describe, expect, test } from "vitest";
import { APIS, createBed, emit, hold, httpError, image, summaryText } from "./index.ts";

const alone = (options = {}) => createBed({ extension: false, ...options });
const lastAssistant = (pi) =>
	pi.eventsOf("message_end").findLast(({ message }) => message.role === "assistant").message;

describe.each(APIS)("%s", (api) => {
	test("runs a tool call with thinking, and the second request reads the first from the cache", async () => {
		const bed = await alone({ api, thinking: "medium" });
		bed.provider.agent.queue({ ...emit(8000, { imageBytes: 300 }), thinking: "Let me look." }, "Finished.");
		const pi = await bed.sdk({ session: bed.generate({ tokens: 5000 }) });

		expect(await pi.prompt("Go.")).toBe("Finished.");

		const [first, second] = bed.provider.requests;
		const turn = second.messages.findLast(({ role }) => role === "assistant");
		expect(first).toMatchObject({ api, provider: "loop", model: "main", kind: "agent", lastText: "Go.", status: 200 });
		expect(first.system).toContain(bed.cwd);
		expect(first.tools).toContain("emit");
		expect(turn).toMatchObject({ thinking: [{ text: "Let me look." }], toolCalls: [{ args: { chars: 8000 } }] });
		expect(second.messages.flatMap(({ images }) => images)).toHaveLength(1);
		expect(second.text).toContain(`filler output of ${bed.emitted()[0]}`);
		expect(first.usage.cacheRead).toBe(0);
		expect(second.usage.cacheRead).toBeGreaterThan(first.tokens - 128);
		expect(lastAssistant(pi).usage).toMatchObject(second.usage);

		bed.provider.expireCache();
		await pi.prompt("Again.");
		expect(bed.provider.lastRequest().usage.cacheRead).toBe(0);
	});

	test("refuses an overflow in words that make Pi compact and retry", async () => {
		const bed = await alone({ api, provider: { contextWindow: 35_000 } });
		const pi = await bed.sdk({ session: bed.generate({ tokens: 40_000 }) });

		expect(await pi.prompt("Go.")).toBe("Done.");

		expect(bed.provider.requests[0]).toMatchObject({ refusal: "overflow", status: 400 });
		expect(bed.provider.requests[1].kind).toBe("pi-summary");
		expect(await pi.compactions()).toHaveLength(1);
	});

	test("refuses a large body with a 413", async () => {
		const bed = await alone({ api, provider: { maxBodyBytes: 170_000 } });
		const pi = await bed.sdk({ session: bed.generate({ tokens: 40_000 }) });
		await pi.prompt("Go.");

		expect(bed.provider.requests[0]).toMatchObject({ refusal: "body-limit", status: 413 });
		// Pi's Codex client leaves the status out of its error, so Pi alone does not take this for an overflow.
		expect(await pi.compactions()).toHaveLength(api === "openai-codex-responses" ? 0 : 1);
	});

	test("refuses a tool result without its call", async () => {
		const bed = await alone({ api });
		const session = bed.session().user("Read it.").tool("read", { path: "a" }, "text");
		const pi = await bed.sdk({ session: session.compaction("Earlier.", { firstKeptEntryId: session.lastId }) });
		await pi.prompt("Go.");
		expect(bed.provider.lastRequest()).toMatchObject({ status: 400, refusal: "pairing" });
	});

	test("injects faults", async () => {
		const bed = await alone({ api, settings: { compaction: { enabled: false } } });
		const pi = await bed.sdk();
		const outcomes = [
			[{ text: "Cut", stop: "length" }, { stopReason: "length" }],
			[httpError(401, "Bad key"), { stopReason: "error", errorMessage: expect.stringContaining("Bad key") }],
			[{ drop: true }, { stopReason: "error" }],
			[{ text: "Half", drop: "mid-stream" }, { stopReason: "error" }],
			[{ text: "Dear", usage: { output: 77 } }, { usage: { output: 77 } }],
		];
		for (const [reply, outcome] of outcomes) {
			bed.provider.agent.queue(reply);
			await pi.prompt("Go.");
			expect(lastAssistant(pi)).toMatchObject(outcome);
		}

		bed.provider.agent.queue({ hang: true });
		const arrived = bed.provider.nextRequest("agent");
		const run = pi.prompt("Go.");
		const request = await arrived;
		await Promise.all([pi.abort(), run, request.done]);
		expect(bed.provider.requests.map(({ aborted }) => aborted)).toEqual([false, false, false, false, false, true]);
	});
});

const ASK = `export default (pi) => pi.registerCommand("ask", { handler: async (_args, ctx) => {
	ctx.ui.setStatus("ask", "asking");
	ctx.ui.notify("You chose " + (await ctx.ui.select("Which?", ["a", "b"])));
} });`;

describe.each(["rpc", "sdk"])("the %s driver", (mode) => {
	test("steers a held run, compacts, answers a dialog and restarts on the same session", async () => {
		const bed = await alone({ before: [ASK] });
		const held = hold("First.");
		bed.provider.agent.queue(held, "Second.");
		bed.provider.summary.always(summaryText({ goal: "Ship it." }));
		const pi = await bed[mode]({ session: bed.generate({ tokens: 30_000 }), ui: true });

		const run = pi.prompt("Go.");
		await held.request;
		await pi.followUp("And then this.");
		held.release();
		expect(await run).toBe("Second.");
		expect((await pi.compact()).summary).toContain("Ship it.");
		expect((await pi.stats()).cost).toBeGreaterThan(0);
		pi.answer("b");
		expect(await pi.command("/ask")).toBe("You chose b");
		expect(pi.statuses).toContainEqual({ key: "ask", text: "asking" });
		await pi.setModel("other", "helper");

		const again = await pi.restart();
		await again.prompt("More.");
		expect(await again.compactions()).toHaveLength(1);
		expect(bed.provider.lastRequest()).toMatchObject({ provider: "other", text: expect.stringContaining("Ship it.") });
	});

	test("fails to start on a broken extension, and says why", async () => {
		const bed = await alone({ before: ['export default () => { throw new Error("Broken on purpose"); };'] });
		await expect(bed[mode]()).rejects.toThrow("Broken on purpose");
	});
});

test("print and JSON modes give the answer, the exit code and the entries", async () => {
	const bed = await alone({ git: true, files: { "a.txt": "one\n" } });
	bed.provider.agent.queue(emit(100), "Finished.", httpError(500));
	const printed = await bed.print("Go.");
	expect(printed).toMatchObject({ stdout: "Finished.\n", stderr: "", exitCode: 0 });
	expect(printed.entries.filter((entry) => entry.message?.role === "toolResult")).toHaveLength(1);
	expect(await bed.print("Go.", { inMemory: true })).toMatchObject({ exitCode: 1, entries: [] });
	const { events } = await bed.print("Go.", { json: true, session: printed.sessionFile });
	expect(events.map(({ type }) => type)).toContain("agent_end");
	expect(bed.provider.lastRequest().text).toContain("Finished.");
	expect(bed.git("ls-files")).toBe("a.txt\n");
});

test.each([
	["openai", "openai-responses"],
	["openai-codex", "openai-codex-responses"],
])("stands in for the built-in provider %s", async (provider, api) => {
	const bed = await alone({ api, model: { provider } });
	expect((await bed.print("Go.")).stdout).toBe("Done.\n");
	expect(bed.provider.lastRequest()).toMatchObject({ provider, api, cacheKey: expect.any(String) });
	expect(bed.provider.upgradeAttempts).toBe(0);
});

test("counts and refuses WebSocket upgrades", async () => {
	const bed = await alone({ api: "openai-codex-responses", settings: { transport: "auto" } });
	expect((await bed.print("Go.")).stdout).toBe("Done.\n");
	expect(bed.provider.upgradeAttempts).toBeGreaterThan(0);
});

test("keeps an Anthropic thread, and its cache, until it expires", async () => {
	const bed = await alone({ model: { compat: { supportsMessageThreads: true } }, thinking: "low" });
	bed.provider.agent.queue({ ...emit(8000), thinking: "Hm." });
	const pi = await bed.sdk();
	await pi.prompt("Go.");
	await pi.prompt("More.");
	const [, second, third] = bed.provider.requests;
	expect(third.body.messages).toHaveLength(1);
	expect(third.text).toContain("Go.");
	expect(third.usage.cacheRead).toBe(second.tokens);

	bed.provider.expireCache();
	expect(await pi.prompt("Again.")).toBe("Done.");
	expect(bed.provider.requests.map(({ thread, refusal }) => refusal ?? thread).join()).toBe(
		"create,continue,continue,thread,create",
	);
});

test("Pi reads every kind of entry that the builder writes", async () => {
	const bed = await alone();
	const session = bed.session().user("summarized away").assistant("Fine.").user("kept", [image()]);
	session.compaction("the summary").tool("read", { path: "a" }, "edited away").contextEdit(session.lastId, "the edit");
	const fork = session.assistant("Read.").lastId;
	session.user("abandoned").branch(fork, "the branch").bash("ls", "shown").custom("note", { text: "private" });
	session.bash("ls", "hidden", { excludeFromContext: true }).customMessage("note", "the note");
	const pi = await bed.sdk({ session, inMemory: true });
	await pi.prompt("Go.");

	const { text, status } = bed.provider.lastRequest();
	const conversation = text.slice(text.indexOf("the summary"));
	expect(status).toBe(200);
	expect(conversation).toMatch(/the summary.*kept.*the edit.*the branch.*shown.*the note/s);
	expect(text).not.toMatch(/summarized away|edited away|abandoned|private|\bhidden\b/);
});

test("a generated session has the size asked for and depends only on its seed", async () => {
	const bed = await alone();
	const generate = (seed) => bed.generate({ tokens: 50_000, seed });
	expect(generate(1).tokens).toBeGreaterThanOrEqual(50_000);
	expect(generate(1).tokens).toBeLessThan(51_000);
	expect(generate(1).toJsonl()).toBe(generate(1).toJsonl());
	expect(generate(1).toJsonl()).not.toBe(generate(2).toJsonl());
	expect(summaryText({ words: 1500 }).split(/\s+/)).toHaveLength(1500);
});

test.each(["rpc", "sdk"])("%s loads extensions in the order given", async (mode) => {
	const tag = (name) =>
		`export default (pi) => pi.on("before_provider_request", ({ payload }) => ({ ...payload, order: (payload.order ?? "") + "${name}" }));`;
	const inline = (pi) =>
		pi.on("before_provider_request", ({ payload }) => ({ ...payload, order: `${payload.order}i` }));
	const bed = await alone({ before: [tag("b")], after: [tag("a")] });
	const pi = await bed[mode]({ extension: bed.write("ours.ts", tag("O")), inline: [inline] });
	await pi.prompt("Go.");
	expect(bed.provider.lastRequest().body.order).toBe(mode === "sdk" ? "biOa" : "bOa");
});
