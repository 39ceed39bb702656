// Sessions that a provider would refuse for good. The next answer comes without a manual step.
import { describe, expect, test } from "vitest";
import { createBed, emit, httpError, NO_RESIZING } from "../../bed/index.ts";

const warnings = (pi) => pi.notifications.filter(({ level }) => level !== "info").map(({ message }) => message);
const imagesIn = ({ messages }) => messages.flatMap(({ images }) => images).length;

describe.each(["default", "instant"])("%s", (preset) => {
	const open = (options = {}) => createBed({ smartCompaction: { preset }, ...options });

	// anomalyco/opencode#47493
	test("a limit on images is learned from its refusal, and remembered after a restart", async () => {
		const bed = await open({ api: "openai-responses", settings: NO_RESIZING });
		let shots = 0;
		bed.provider.agent.always((request) => {
			if (imagesIn(request) > 10) return httpError(400, `Got ${imagesIn(request)} images, the maximum is 10`);
			return shots++ < 14 ? emit(40, { imageBytes: 600 }) : "Finished.";
		});
		const pi = await bed.sdk({ ui: true });
		expect(await pi.prompt("Click through.")).toBe("Finished.");
		expect(warnings(pi)).toEqual([expect.stringContaining("10 images")]);
		expect(await (await pi.restart()).prompt("More.")).toBe("Finished.");
		expect(bed.provider.requestsOf(({ status }) => status === 400)).toHaveLength(1);
	});

	// earendil-works/pi#4570
	test("a result without its call is left out", async () => {
		const bed = await open();
		const session = bed.session().user("Go").result("Late.", { toolCallId: "lost", toolName: "bash" });
		const pi = await bed.sdk({ session: session.assistant("Noted."), ui: true });
		expect(await pi.prompt("Carry on.")).toBe("Done.");
		expect(warnings(pi)).toEqual([expect.stringContaining("whose call")]);
	});

	// earendil-works/pi#6166
	test("a very long last thought does not stay after a compaction", async () => {
		const settings = { compaction: { keepRecentTokens: 3000 } };
		const bed = await open({ api: "openai-completions", thinking: "high", settings });
		bed.provider.agent.queue({ thinking: "Weigh it again. ".repeat(6000), text: "Use a queue." });
		const pi = await bed.sdk({ session: bed.generate({ tokens: 18_000 }) });
		await pi.prompt("Lock or queue?");
		await pi.compact();
		await pi.prompt("Build it.");
		expect(bed.provider.lastRequest("agent").tokens).toBeLessThan(12_000);
		expect(bed.provider.lastRequest("agent").text).toContain("Use a queue.");
	});

	test.each([0, 30_000])(
		"a paste larger than the window is cut in requests, after %d tokens of work",
		async (tokens) => {
			const bed = await open({ model: { contextWindow: 64_000 } });
			const pi = await bed.sdk({ session: tokens ? bed.generate({ tokens }) : undefined, ui: true });
			const paste = `START ${"a line of the log\n".repeat(20_000)} Why?`;
			expect(await pi.prompt(paste)).toBe("Done.");
			expect(bed.provider.lastRequest("agent").text).toMatch(/START.*characters left out.*Why\?/s);
			expect(warnings(pi)).toContainEqual(expect.stringContaining("only its start and its end"));
			expect(await pi.prompt("Next.")).toBe("Done.");
			const again = await pi.restart();
			expect(await again.prompt("And again.")).toBe("Done.");
			expect(JSON.stringify(await again.entries())).toContain(JSON.stringify(paste));
		},
	);

	test("a window that is smaller than declared is learned and kept to", async () => {
		const bed = await open({
			api: "openai-completions",
			model: { contextWindow: 131_000, maxTokens: 2000 },
			provider: { contextWindow: 16_000 },
		});
		bed.provider.agent.queue(...Array.from({ length: 30 }, () => emit(6000)), "Finished.");
		const pi = await bed.sdk({ ui: true });
		expect(await pi.prompt("Work.")).toBe("Finished.");
		expect(bed.provider.requestsOf(({ kind, refusal }) => kind === "agent" && refusal)).toHaveLength(1);
		expect(warnings(pi)).toContainEqual(expect.stringContaining("only 16k tokens"));
	});

	test("a rule about roles is learned, whatever the model is called", async () => {
		const bed = await open({ api: "openai-completions", provider: { strictRoles: true } });
		const session = bed.generate({ tokens: 30_000 }).tool("read", { path: "a.ts" }, "code").user("Continue.");
		const pi = await bed.sdk({ session: session.assistant("Yes.") });
		expect(await pi.prompt("Go on.")).toBe("Done.");
		await pi.compact();
		expect(bed.provider.requestsOf(({ refusal }) => refusal)).toHaveLength(1);
	});
});

test.each([
	[429, "Rate limit reached on input-images per min: Limit 250"],
	[400, "Image size exceeds the limit of 20MB"],
])("a %d that says %j teaches no limit on images", async (status, message) => {
	const bed = await createBed({ settings: NO_RESIZING });
	bed.provider.agent.queue(...Array(4).fill(emit(40, { imageBytes: 600 })), httpError(status, message));
	const pi = await bed.sdk();
	await pi.prompt("Look.");
	await pi.prompt("Again.");
	expect(imagesIn(bed.provider.lastRequest("agent"))).toBe(4);
});

test("a pause after failures does not outlast the room: instant commits its stand-in", async () => {
	const bed = await createBed({
		thinking: "medium",
		model: { contextWindow: 128_000 },
		smartCompaction: { preset: "instant" },
	});
	bed.provider.summary.always(httpError(500));
	bed.provider.agent.queue(...Array.from({ length: 20 }, () => emit(16_000)), "Finished.");
	const pi = await bed.sdk({ session: bed.generate({ tokens: 70_000 }) });
	expect(await pi.prompt("Work.")).toBe("Finished.");
	expect(await pi.compactions()).toMatchObject([{ details: { pipeline: { source: "extractive-fallback" } } }]);
});
