import { describe, expect, test } from "vitest";
import { limitsOf } from "../../../src/session/limits.ts";
import { APIS, callTool, createBed, emit, hold, httpError, image, NO_RESIZING, summaryText } from "../../bed/index.ts";

const hard = (hardLimitTokens) => ({ thresholdMode: "hard", hardLimitTokens });
const continues = (entries) => entries.filter(({ content }) => content === "Continue.");
const warnings = (pi) => pi.notifications.filter(({ level }) => level === "warning");
const imagesIn = ({ messages }) => messages.flatMap(({ images }) => images);

async function start(smartCompaction, { tokens = 30_000, ...options } = {}) {
	const bed = await createBed({ smartCompaction, ...options });
	const pi = await bed.sdk({
		session: tokens ? bed.generate({ tokens }) : undefined,
		ui: true,
		inline: options.inline,
	});
	return { bed, pi, agent: bed.provider.agent, turns: () => bed.provider.requestsOf("agent") };
}

describe("the bound", () => {
	test.each([
		["percent", 1_000_000, 950_000],
		["hard", 200_000, 400_000],
		["hybrid", 200_000, 190_000],
		["hybrid", 1_000_000, 400_000],
	])("in %s mode on a window of %d is %d", (thresholdMode, window, bound) => {
		const settings = { thresholdMode, thresholdPercent: 95, hardLimitTokens: 400_000 };
		expect(limitsOf({ piSettings: {}, model: { contextWindow: window } }, settings).bound).toBe(bound);
	});

	test.each([
		[{ thresholdMode: "percent", thresholdPercent: 25, hardLimitTokens: 1 }, 200_000, 50_000],
		[{ ...hard(50_000), thresholdPercent: 1 }, 200_000, 50_000],
		[undefined, 100_000, 95_000],
		[undefined, 1_000_000, 400_000],
	])("of %j on a window of %d stops requests just short of %d", async (settings, contextWindow, bound) => {
		const options = {
			tokens: bound - 15_000,
			model: { contextWindow },
			settings: { compaction: { reserveTokens: 100 } },
		};
		const { bed, pi, agent, turns } = await start(settings, options);
		agent.always(() => (bed.provider.requestsOf("summary").length > 0 ? "Done." : emit(8000)));
		await pi.prompt("Work");
		const largest = Math.max(...turns().map(({ tokens }) => tokens));
		expect(largest).toBeLessThan(bound);
		expect(largest).toBeGreaterThan(bound * 0.9);
		expect(await pi.compactions()).toHaveLength(1);
	});

	test("leaves Pi's own threshold in force", async () => {
		const { pi, agent } = await start(undefined, { settings: { compaction: { reserveTokens: 160_000 } } });
		agent.queue(emit(60_000));
		await pi.prompt("Work");
		expect(pi.eventsOf("compaction_start")).toMatchObject([{ reason: "threshold" }]);
		expect((await pi.compactions())[0].details.pipeline.preset).toBe("default");
	});

	test.each([
		["reported usage", { ...emit(100), usage: { input: 50_000, cacheRead: 0, cacheWrite: 0 } }],
		[
			"the estimate, when usage is misreported",
			{ ...emit(100), text: "word ".repeat(20_000), usage: { input: 1, cacheWrite: 0, output: 1 } },
		],
	])("is reached by %s", async (_measure, reply) => {
		const { pi, agent } = await start(hard(50_000));
		agent.queue(reply);
		await pi.prompt("Work");
		expect(await pi.compactions()).toHaveLength(1);
	});

	test("keeps as much as Pi's settings say for this model", async () => {
		const compaction = { modelOverrides: { "loop/main": { keepRecentTokens: 100 } } };
		const { pi, turns } = await start(hard(25_000), { settings: { compaction } });
		await pi.prompt("Work ".repeat(100));
		expect(turns()[0].tokens).toBeLessThan(5000);
	});

	test("does not apply once the extension is disabled", async () => {
		const { pi, agent, turns } = await start({ ...hard(10_000), maxRequestBytes: 50_000 });
		await pi.command("/smart-compaction disable");
		agent.queue(emit(50, { imageBytes: 10_000 }));
		await pi.prompt("Work");
		expect(await pi.compactions()).toEqual([]);
		expect(imagesIn(turns().at(-1))).toHaveLength(1);
	});

	test("is switched off, like the byte trigger, by Pi's compaction.enabled", async () => {
		const { pi, agent } = await start(
			{ ...hard(10_000), maxRequestBytes: 50_000 },
			{ settings: { compaction: { enabled: false } } },
		);
		agent.queue(emit(100));
		await pi.prompt("Work");
		expect(await pi.compactions()).toEqual([]);
		expect(warnings(pi)).toEqual([]);
	});
});

describe("the first request of a run", () => {
	const paste = `PASTE ${"word ".repeat(20_000)}`;

	test.each(APIS)("is compacted before it is sent on %s, and the next one shares its prefix", async (api) => {
		const { pi, agent, turns } = await start(hard(50_000), { api });
		agent.queue(emit(100));
		await pi.prompt(paste);

		const [{ summary }] = await pi.compactions();
		expect(turns()[0].text).toContain(summary);
		expect(turns()[0].lastText).toBe(paste);
		expect(turns()[0].tokens).toBeLessThan(30_000);
		expect(turns()[1].usage.cacheRead).toBeGreaterThan(turns()[0].tokens * 0.98);
		expect(continues(await pi.entries())).toEqual([]);
		expect(warnings(pi)).toEqual([]);
	});

	test("is checked too when an extension starts the run", async () => {
		const { pi, turns } = await start(hard(50_000));
		await pi.session.sendCustomMessage({ customType: "report", content: paste, display: true }, { triggerTurn: true });
		expect(turns()[0].tokens).toBeLessThan(30_000);
		expect(await pi.compactions()).toHaveLength(1);
	});

	test("keeps what an earlier extension changed in the kept messages", async () => {
		const redact = (api) =>
			api.on("context", ({ messages }) => ({
				messages: JSON.parse(JSON.stringify(messages).replace("PASTE", "CLEAN")),
			}));
		const { pi, turns } = await start(hard(50_000), { inline: [redact] });
		await pi.prompt(paste);
		expect(await pi.compactions()).toHaveLength(1);
		expect(turns()[0].lastText).toMatch(/^CLEAN/);
	});

	test.each([
		["removes the first kept message", (messages) => messages.filter(({ customType }) => customType !== "hidden")],
		[
			"gives all messages new times",
			(messages) => messages.filter((m) => !m.customType).map((m) => ({ ...m, timestamp: 2 })),
		],
	])("brings nothing back when an earlier extension %s", async (_case, change) => {
		const redact = (api) =>
			api.on("context", ({ messages }) => ({
				messages: JSON.parse(JSON.stringify(change(messages)).replace("PRIVATE", "CLEAN")),
			}));
		const { pi, turns } = await start(hard(45_000), { inline: [redact] });
		await pi.session.sendCustomMessage({ customType: "hidden", content: "HIDDEN ".repeat(2000), display: false });
		await pi.prompt(`PRIVATE ${"word ".repeat(15_000)}`);
		expect(await pi.compactions()).toHaveLength(1);
		expect(turns()[0].tokens).toBeLessThan(30_000);
		expect(turns()[0].lastText).toMatch(/^CLEAN/);
		expect(turns()[0].text).not.toContain("HIDDEN");
	});

	test("keeps a message that an earlier extension put ahead of the conversation", async () => {
		const rules = { role: "user", content: "HOUSE RULES", timestamp: 1 };
		const inject = (api) => api.on("context", ({ messages }) => ({ messages: [rules, ...messages] }));
		const { pi, turns } = await start(hard(50_000), { inline: [inject] });
		await pi.prompt(paste);
		expect(turns()[0].tokens).toBeLessThan(30_000);
		expect(turns()[0].text).toContain("HOUSE RULES");
	});

	test("is compacted once when Pi retries it", async () => {
		const { bed, pi, agent } = await start(hard(50_000), { settings: { retry: { enabled: true, baseDelayMs: 1 } } });
		agent.queue(httpError(500));
		expect(await pi.prompt(paste)).toBe("Done.");
		expect(bed.provider.requestsOf("summary")).toHaveLength(1);
		expect(await pi.compactions()).toHaveLength(1);
	});

	test("gives way to another extension's compaction in that turn", async () => {
		const entries = [{ type: "compaction", summary: "THEIRS", firstKeptEntryId: null }];
		const { pi } = await start(hard(50_000), { inline: [(api) => api.on("turn_end", () => ({ entries }))] });
		await pi.session.sendCustomMessage({ customType: "report", content: paste, display: true }, { triggerTurn: true });
		expect(await pi.compactions()).toMatchObject([{ summary: "THEIRS" }]);
	});
});

describe("resuming", () => {
	test("a working run goes on with the request that was coming anyway", async () => {
		const { pi, agent, turns } = await start(hard(50_000));
		agent.queue(emit(88_000), emit(100));
		await pi.prompt("Work");
		expect(await pi.compactions()).toHaveLength(1);
		expect(turns()).toHaveLength(3);
		expect(turns()[1].text).not.toContain("Continue.");
	});

	test("nothing is summarized for a turn that another extension compacts", async () => {
		const entries = [{ type: "compaction", summary: "THEIRS", firstKeptEntryId: null }];
		const theirs = (api) => api.on("turn_end", ({ toolResults }) => (toolResults.length > 0 ? { entries } : undefined));
		const { bed, pi, agent } = await start(hard(50_000), { inline: [theirs] });
		agent.queue(emit(88_000));
		await pi.prompt("Work");
		expect(bed.provider.requestsOf("summary")).toEqual([]);
	});

	test("an agent that has finished, or asked the user, is not woken", async () => {
		const execute = async () => ({
			content: [{ type: "text", text: "word ".repeat(18_000) }],
			details: {},
			terminate: true,
		});
		const ask = (api) =>
			api.registerTool({ name: "ask", label: "ask", description: "Asks", parameters: { type: "object" }, execute });
		for (const reply of ["word ".repeat(18_000), callTool("ask")]) {
			const { bed, pi, agent, turns } = await start(hard(50_000), { inline: [ask] });
			agent.queue(reply);
			await pi.prompt("Work");
			expect(turns()).toHaveLength(1);
			expect(continues(await pi.entries())).toEqual([]);
			await bed.close();
		}
	});

	test("Escape during the summary stops the run and commits nothing", async () => {
		const { bed, pi, agent } = await start(hard(50_000));
		const held = hold(summaryText());
		bed.provider.summary.queue(held);
		agent.queue(emit(88_000));
		const working = pi.prompt("Work");
		await held.request;
		await pi.abort();
		await working;
		expect(await pi.compactions()).toEqual([]);
		expect(continues(await pi.entries())).toEqual([]);
		expect(bed.provider.requestsOf("summary")).toHaveLength(1);
	});
});

describe("maxRequestBytes", () => {
	test("starts a compaction, and moves the cut until the kept messages fit half of it", async () => {
		const { bed, pi, agent, turns } = await start({ maxRequestBytes: 1_000_000 }, { settings: NO_RESIZING });
		agent.queue(...Array(4).fill(emit(50, { imageBytes: 180_000 })));
		await pi.prompt("Take screenshots");

		const entries = await pi.entries();
		const [{ firstKeptEntryId, details }] = await pi.compactions();
		expect(entries.find(({ id }) => id === firstKeptEntryId).message.role).toBe("assistant");
		expect(details.byteCeilingMessages).toBeGreaterThan(4);
		expect(bed.provider.lastRequest("summary").text).toContain("Take screenshots");
		expect(imagesIn(turns().at(-1))).toHaveLength(2);
		expect(Math.max(...turns().map(({ bytes }) => bytes))).toBeLessThan(1_000_000);
	});

	test("never moves the cut to a tool result, even if only that would fit", async () => {
		const bed = await createBed({ smartCompaction: { maxRequestBytes: 20_000 } });
		const session = bed
			.generate({ tokens: 30_000 })
			.tool("write", { path: "a", content: "x".repeat(15_000) }, "Written");
		const pi = await bed.sdk({ session });
		const { firstKeptEntryId } = await pi.compact();
		const first = (await pi.entries()).find(({ id }) => id === firstKeptEntryId);
		expect(first.message.content).toContainEqual(expect.objectContaining({ name: "write" }));
	});

	test("counts encrypted reasoning, which weighs nothing in tokens", async () => {
		const { pi, agent } = await start({ maxRequestBytes: 500_000 }, { api: "openai-responses", thinking: "low" });
		agent.queue(
			...Array(3).fill({ ...emit(50), thinking: "Hm.", signature: "S".repeat(150_000), usage: { input: 1 } }),
		);
		await pi.prompt("Work");
		expect(await pi.compactions()).toHaveLength(1);
	});

	test("when off, is learned from a 413, and the run recovers", async () => {
		const { pi, agent } = await start(undefined, {
			tokens: 0,
			provider: { maxBodyBytes: 500_000 },
			settings: NO_RESIZING,
		});
		agent.queue(...Array(5).fill(emit(50, { imageBytes: 100_000 })));
		expect(await pi.prompt("Take screenshots")).toBe("Done.");
		expect(await pi.command("/smart-compaction")).toContain("Learned request limit");
	});

	test("leaves the oldest images out of the request only, when there is nothing to summarize", async () => {
		const bed = await createBed({ smartCompaction: { maxRequestBytes: 700_000 } });
		const images = ["a", "b", "c", "d"].map((seed) => image(200_000, seed));
		const pi = await bed.sdk({ session: bed.session().user("Look", images).assistant("Seen"), ui: true });
		bed.provider.agent.queue(emit(10));
		expect(await pi.prompt("Again")).toBe("Done.");

		for (const request of bed.provider.requestsOf("agent")) {
			expect(imagesIn(request)).toEqual(images.slice(2).map(({ data }) => data));
			expect(request.text.match(/An image was left out/g)).toHaveLength(2);
		}
		expect(JSON.stringify(await pi.entries())).toContain(images[0].data);
		expect(warnings(pi)).toMatchObject([{ message: expect.stringContaining("700k bytes") }]);
	});
});

describe("when compacting cannot help", () => {
	test("it warns once, and tries again only after 20,000 more tokens", async () => {
		const { bed, pi, agent } = await start(hard(15_000));
		agent.queue(...Array(9).fill(emit(8000)));
		await pi.prompt("Work");
		expect(bed.provider.requestsOf("summary")).toHaveLength(1);

		agent.queue(emit(8000), emit(8000));
		await pi.prompt("More");
		expect(bed.provider.requestsOf("summary")).toHaveLength(2);
		expect(warnings(pi)).toMatchObject([{ message: expect.stringContaining("even after compacting") }]);
	});

	test("the provider's own count is enough to tell", async () => {
		const { bed, pi, agent } = await start(hard(50_000));
		agent.queue(...Array(6).fill({ ...emit(4000), usage: { input: 60_000, cacheRead: 0, cacheWrite: 0 } }));
		await pi.prompt("Work");
		expect(bed.provider.requestsOf("summary")).toHaveLength(1);
		expect(warnings(pi)).toHaveLength(1);
	});

	test("with nothing to summarize, the run goes on", async () => {
		const { pi, agent } = await start(hard(5000), { tokens: 0 });
		agent.queue(emit(30_000), emit(100));
		expect(await pi.prompt("Work")).toBe("Done.");
		expect(warnings(pi)).toMatchObject([{ message: expect.stringContaining("nothing old enough") }]);
	});

	test("compaction resumes once the context has been back under the limit", async () => {
		const { pi, agent } = await start(hard(15_000));
		await pi.prompt("Stuck");
		await pi.command("/smart-compaction hard-limit 30k");
		await pi.prompt("Under");
		agent.queue(emit(40_000));
		await pi.prompt("Over");
		expect(await pi.compactions()).toHaveLength(2);
	});
});
