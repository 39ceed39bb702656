// Refusals whose words teach nothing. One that lasts is found out, and one that passes costs nothing.
import { describe, expect, test, vi } from "vitest";
import { APIS, callTool, createBed, emit, httpError, image, NO_RESIZING, summaryText } from "../../bed/index.ts";

const NO = httpError(400, "Invalid request.");
const imagesIn = ({ messages }) => messages.flatMap(({ images }) => images).length;
const refusals = (bed) => bed.provider.requestsOf(({ kind, status }) => kind === "agent" && status >= 400).length;
const warnings = (pi) => pi.notifications.filter(({ level }) => level !== "info").map(({ message }) => message);

/** The agent plays `script` and then says "Done.", in every request that `refuses` lets through. */
function refuse(bed, refuses, script = [], error = NO) {
	bed.provider.agent.always((request) => (refuses(request) ? error : (script.shift() ?? "Done.")));
	bed.provider.summary.always((request) => (refuses(request) ? error : summaryText()));
}

describe.each(["default", "instant", "native", "project-state"])("%s", (preset) => {
	const open = (options = {}) => createBed({ smartCompaction: { preset }, ...options });

	test("an image that cannot be decoded is left out, and the others stay, also after a restart", async () => {
		const bed = await open();
		const isBad = (request) => request.text.includes("Capture") && imagesIn(request) > 1;
		bed.provider.agent.queue(emit(60, { imageBytes: 3000 }));
		refuse(bed, isBad, [], httpError(400, "Could not process image"));
		const pi = await bed.sdk({ session: bed.session().user("Capture it.").assistant("Ready."), ui: true });
		await pi.session.prompt("Like this.", { images: [image()] });
		expect(await pi.prompt("Go on.")).toBe("Done.");
		expect(imagesIn(bed.provider.lastRequest("agent"))).toBe(1);
		expect(warnings(pi)).toEqual([expect.stringContaining("leaving out images")]);
		const before = refusals(bed);
		expect(await (await pi.restart()).prompt("More.")).toBe("Done.");
		expect(refusals(bed)).toBe(before);
	});

	test("a limit on size that no words name is kept to, and the newest results are seen", async () => {
		const bed = await open({ model: { contextWindow: 1_000_000 } });
		const script = [...Array(14).fill(emit(40_000)), emit(50, { text: "LAST-RESULT" }), "Finished."];
		refuse(bed, ({ tokens }) => tokens > 90_000, script);
		const pi = await bed.sdk();
		expect(await pi.prompt("Work.")).toBe("Finished.");
		expect(bed.provider.lastRequest("agent").text).not.toContain("This output was left out");
		expect(refusals(bed)).toBeLessThanOrEqual(6);
		if (preset === "default") expect(await pi.compactions()).not.toEqual([]);
	});
});

test.each(APIS)("on %s, output that a filter refuses is left out of requests and of the summary", async (api) => {
	const files = { "a.txt": "FORBIDDEN" };
	const bed = await createBed({ api, files, settings: { compaction: { keepRecentTokens: 100 } } });
	refuse(bed, ({ text }) => text.includes("FORBIDDEN"), [callTool("read", { path: "a.txt" })]);
	const first = await bed.sdk();
	expect(await first.prompt("Read it.")).toBe("Done.");
	const pi = await first.restart();
	expect(await pi.prompt("Go on. ".repeat(200))).toBe("Done.");
	const again = await pi.restart();
	await again.compact();
	expect(await again.prompt("More.")).toBe("Done.");
	expect(JSON.stringify(await again.entries())).toContain("FORBIDDEN");
});

test("a refused prompt is left out once the user has said something else", async () => {
	const bed = await createBed();
	refuse(bed, ({ text }) => text.includes("FORBIDDEN"));
	const pi = await bed.sdk();
	await pi.prompt("Hello.");
	await pi.prompt("FORBIDDEN");
	expect(refusals(bed)).toBeLessThanOrEqual(3);
	expect(await pi.prompt("Something else.")).toBe("Done.");
	expect(bed.provider.lastRequest("agent").text).toMatch(/Hello\..*Something else\./s);
});

test("what the model declines is not sent again unasked, and does not end the session", async () => {
	const bed = await createBed({ files: { "a.txt": "FORBIDDEN" } });
	refuse(bed, ({ text }) => text.includes("FORBIDDEN"), [callTool("read", { path: "a.txt" })], { stop: "refusal" });
	const pi = await bed.sdk();
	await pi.prompt("Read it.");
	expect(bed.provider.requests).toHaveLength(2);
	expect(await (await pi.restart()).prompt("Go on without it.")).toBe("Done.");
	expect(bed.provider.lastRequest("agent").text).toContain("Read it.");
});

test.each([
	["a 500 about it", httpError(500, "failed to process inputs: image: unknown format")],
	["a 413", httpError(413, "Too large")],
	["a firewall's page", { error: { status: 403, body: "<html>Sorry, you have been blocked</html>" } }],
])("native goes on without an image that gets %s", async (_how, error) => {
	const bed = await createBed({ api: "openai-completions", smartCompaction: { preset: "native" } });
	refuse(bed, imagesIn, [emit(60, { imageBytes: 600 })], error);
	expect(await (await bed.sdk()).prompt("Look.")).toBe("Done.");
});

test("a call that the provider will not take back is left out with its result", async () => {
	const bed = await createBed();
	const isBad = ({ messages }) => messages.some(({ toolCalls }) => toolCalls.some(({ name }) => name.includes(" ")));
	refuse(bed, isBad, [callTool("no such tool", {})]);
	expect(await (await bed.sdk()).prompt("Work.")).toBe("Done.");
});

test.each([
	[1, 400],
	[3, 400],
	[6, 429],
	[6, 500],
	[6, 401],
])("%d errors in a row with status %d cost nothing", async (count, status) => {
	const bed = await createBed({ settings: NO_RESIZING });
	const errors = Array(count).fill(httpError(status, "Not now."));
	bed.provider.agent.queue(emit(60, { imageBytes: 600 }), ...errors);
	const pi = await bed.sdk({ session: bed.generate({ tokens: 50_000 }) });
	for (let prompts = 0; prompts <= count; prompts++) await pi.prompt("Go on.");
	const requests = bed.provider.requestsOf("agent");
	expect(imagesIn(requests.at(-1))).toBe(1);
	expect(requests.at(-1).tokens).toBeGreaterThan(requests[1].tokens);
	if (count !== 3) expect(requests.slice(1).every(({ tokens }) => tokens >= requests[1].tokens)).toBe(true);
	expect(await pi.compactions()).toEqual([]);
});

test.each([2, 3, 4])("after %d passing refusals, no answer is used that was given without a part", async (count) => {
	const bed = await createBed({ settings: NO_RESIZING });
	const act = (request) =>
		request.text.includes("the provider refused") || imagesIn(request) === 0
			? callTool("write", { path: "blind.txt", content: "A guess." })
			: "Seen.";
	bed.provider.agent.queue(emit(60, { imageBytes: 600 }), ...Array(count).fill(NO), act, act);
	const pi = await bed.sdk({ session: bed.generate({ tokens: 30_000 }), ui: true });
	expect(await pi.prompt("Look.")).toBe("Seen.");
	expect(JSON.stringify(await pi.entries())).not.toContain("blind.txt");
	expect(warnings(pi)).toEqual([]);
});

test("a count that was far too high does not hide a limit on size", async () => {
	const bed = await createBed({ model: { contextWindow: 1_000_000 } });
	const script = [{ ...emit(40_000), usage: { input: 300_000 } }, ...Array(13).fill(emit(40_000)), "Finished."];
	refuse(bed, ({ tokens }) => tokens > 90_000, script);
	const pi = await bed.sdk({ session: bed.session().user("Hello.").assistant("Ready.") });
	expect(await pi.prompt("Work.")).toBe("Finished.");
	expect(await pi.compactions()).not.toEqual([]);
});

describe("what was refused does not come back in a checkpoint", () => {
	const settings = { compaction: { keepRecentTokens: 100 } };
	const isBad = ({ text }) => text.includes("FORBIDDEN");

	test.each([
		["default", {}],
		["instant", {}],
		["instant", { model: "other/helper" }],
		["extractive", {}],
		["project-state", {}],
	])("a prompt, under %s %j", async (preset, more) => {
		const bed = await createBed({ settings, smartCompaction: { preset, ...more } });
		refuse(bed, isBad);
		bed.provider.summary.always((request) => summaryText(isBad(request) ? { goal: "FORBIDDEN" } : {}));
		const pi = await bed.sdk();
		await pi.prompt("Hello.");
		await pi.prompt("Open https://example.test/FORBIDDEN now.");
		for (const round of [1, 2]) {
			expect(await pi.prompt(`Something else ${round}.`)).toBe("Done.");
			await pi.prompt("Go on. ".repeat(200));
			expect((await pi.compact()).summary).not.toContain("FORBIDDEN");
		}
	});

	test.each(["default", "instant"])("a file that only a record names, under %s, and pins stay", async (preset) => {
		const bed = await createBed({ settings, smartCompaction: { preset }, git: true, files: { "a.txt": "Fine.\n" } });
		refuse(bed, isBad);
		const pi = await bed.sdk({ ui: true });
		await pi.command("/smart-compaction pin Never push.");
		await pi.prompt("Hello.");
		await pi.prompt("Go on. ".repeat(200));
		bed.write("FORBIDDEN.txt", "");
		expect((await pi.compact()).summary).toContain("FORBIDDEN");
		expect(await pi.prompt("More.")).toBe("Done.");
		expect(await pi.prompt("More.")).toBe("Done.");
		expect(bed.provider.lastRequest("agent").text).toContain("Errors and fixes");
		expect(bed.provider.lastRequest("agent").text).toContain("Never push.");
	});
});

test("where nothing helps, the tries are few, are not repeated, and leave no trace", async () => {
	const bed = await createBed();
	let isBroken = true;
	refuse(bed, () => isBroken);
	const pi = await bed.sdk({ session: bed.generate({ tokens: 40_000 }).user("Look.", [image()]) });
	await pi.prompt("One.");
	const first = refusals(bed);
	await pi.prompt("Two.");
	expect(first).toBeLessThanOrEqual(9);
	expect(refusals(bed) - first).toBeLessThanOrEqual(4);
	isBroken = false;
	await pi.prompt("Three.");
	expect(bed.provider.lastRequest("agent").text).not.toContain("because the provider refused");
	expect(imagesIn(bed.provider.lastRequest("agent"))).toBe(1);
});

describe("a plan's limit below the window", () => {
	const PLAN = httpError(429, "Extra usage is required for long context requests.");
	const settings = { retry: { enabled: true, baseDelayMs: 1 } };

	test.each([
		[200_000, settings],
		[200_000, {}],
		[100_000, settings],
	])("of %d is compacted for", async (limit, settings) => {
		const bed = await createBed({ model: { contextWindow: 1_000_000 }, settings });
		refuse(bed, ({ tokens }) => tokens > limit, [...Array(6).fill(emit(40_000)), "Finished."], PLAN);
		const pi = await bed.sdk({ session: bed.generate({ tokens: limit - 25_000 }), ui: true });
		expect(await pi.prompt("Work.")).toBe("Finished.");
		expect(await pi.compactions()).toHaveLength(1);
		expect(refusals(bed)).toBeLessThanOrEqual(3);

		expect(await pi.compactions()).toMatchObject([{ details: { cachedRequest: { used: false } } }]);
		expect(await pi.command("/smart-compaction")).toMatch(/Context: \S+ of (?!400k)/);
		vi.setSystemTime(Date.now() + 2 * 3600_000);
		const running = await pi.command("/smart-compaction");
		const restarted = await (await pi.restart()).command("/smart-compaction");
		vi.useRealTimers();
		expect(running).toContain("of 400k");
		expect(restarted).toContain("of 400k");
	});

	test("is not believed after one such error", async () => {
		const bed = await createBed({ model: { contextWindow: 1_000_000 }, settings });
		bed.provider.agent.queue(PLAN);
		const pi = await bed.sdk({ session: bed.generate({ tokens: 210_000 }) });
		expect(await pi.prompt("Work.")).toBe("Done.");
		expect(await pi.compactions()).toEqual([]);
	});
});

test.each(["default", "native"])(
	"%s leaves out bound thinking after one refusal, and keeps later thinking",
	async (preset) => {
		const bed = await createBed({
			smartCompaction: { preset },
			thinking: "medium",
			provider: { boundSignatures: true },
		});
		let pi = await bed.sdk();
		for (const round of [1, 2]) {
			bed.provider.agent.queue(...Array(4).fill({ ...emit(40_000), thinking: "Earlier." }));
			await pi.prompt("Work.");
			await pi.compact();
			bed.provider.agent.queue({ ...emit(10), thinking: `Later ${round}.` });
			expect(await pi.prompt("Go on.")).toBe("Done.");
			const thoughts = bed.provider.lastRequest("agent").messages.flatMap(({ thinking }) => thinking);
			expect(thoughts.map(({ text }) => text)).toEqual([`Later ${round}.`]);
			pi = await pi.restart();
		}
		expect(refusals(bed)).toBe(1);
	},
);

test("reasoning that the Responses API cannot decrypt goes with the ids that refer to it", async () => {
	const bed = await createBed({ api: "openai-responses", thinking: "low" });
	const isBad = ({ body }) => body.input.some(({ type, id }) => type === "reasoning" || id?.startsWith("fc_"));
	refuse(bed, isBad, [{ ...emit(10), thinking: "Hm." }]);
	expect(await (await bed.sdk()).prompt("Work.")).toBe("Done.");
	expect(bed.provider.lastRequest("agent").messages.flatMap(({ toolResults }) => toolResults)).toHaveLength(1);
});

describe("a limit on bytes", () => {
	const shots = (bed) => {
		const session = bed.session();
		for (let shot = 0; shot < 8; shot++) session.user("Look.", [image(100_000, `s${shot}`)]).assistant("Seen.");
		return session;
	};
	const error = httpError(400, "Request payload size exceeds the limit: 600000 bytes.");

	test.each([
		["that the catalogue declares is never run into", { inputLimits: { maxRequestBytes: 600_000 } }, 0],
		["that comes as a 400 is learned", {}, 1],
	])("%s", async (_how, model, refused) => {
		const bed = await createBed({ model });
		refuse(bed, ({ bytes }) => bytes > 600_000, [], error);
		const pi = await bed.sdk({ session: shots(bed) });
		expect(await pi.prompt("Go on.")).toBe("Done.");
		expect(await pi.prompt("More.")).toBe("Done.");
		expect(imagesIn(bed.provider.lastRequest("agent"))).toBeGreaterThan(0);
		expect(refusals(bed)).toBe(refused);
	});
});
