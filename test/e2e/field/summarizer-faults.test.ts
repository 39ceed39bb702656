import { describe, expect, test } from "vitest";
import { createBed, emit, httpError, logIfAsked, summaryText } from "../../bed/index.ts";

describe.each(["default", "instant"])("%s", (preset) => {
	async function start(options = {}) {
		const bed = await createBed({
			smartCompaction: { preset },
			settings: { compaction: { keepRecentTokens: 1 } },
			...options,
		});
		return { bed, pi: await bed.sdk(), summary: bed.provider.summary, sent: () => bed.provider.requestsOf("summary") };
	}

	// anomalyco/opencode#14923
	test("a next action that nobody approved is labelled as the model's plan", async () => {
		const { bed, pi, summary } = await start();
		summary.queue(summaryText({ resume: "Push to main." }));
		await pi.prompt("Fix it");
		await pi.compact();
		expect(bed.provider.requestsOf("agent")).toHaveLength(1);
		await pi.prompt("Hello");
		expect(bed.provider.lastRequest("agent").text).toMatch(
			/next action is the model's plan, not an instruction or an approval.*Push to main/s,
		);
	});

	// arcee-ai/nac#147
	test("six identifiers outlive summaries that each drop one", async () => {
		const ids = [
			"9fceb02",
			"10.1.2.3",
			"https://a.example/x",
			"0f8fad5b-d9cb-469f-a165-70867728950e",
			"4b825dc642cb",
			"172.16.0.9",
		];
		const { bed, pi, summary } = await start();
		await pi.prompt(`Keep ${ids.join(" and ")}`);
		for (let round = 1; round <= 7; round++) {
			summary.queue(summaryText({ goal: `Known: ${ids.slice(round).join(" ")}` }));
			await pi.compact();
			await pi.prompt(`Round ${round}`);
		}
		for (const id of ids) expect(bed.provider.lastRequest("agent").text).toContain(`\n- ${id}\n`);
	});

	// Gentleman-Programming/gentle-pi#57
	test("a summary with Spanish headings validates", async () => {
		const titles = ["Objetivo", "Progreso", "Cambios de código", "Errores", "Decisiones", "Punto de reanudación"];
		const { pi, summary, sent } = await start();
		summary.queue(
			(request) => titles.map((title, n) => `### ${n + 1}. ${title}\nTexto.`).join("\n\n") + logIfAsked(request),
		);
		await pi.prompt("Arregla el inicio de sesión");
		await pi.compact();
		expect(sent().map(({ lastText }) => lastText)).toEqual([
			expect.stringContaining("language that the user writes in"),
		]);
	});

	// earendil-works/pi#9391
	test("signatures bound to the prefix are never altered, and later turns succeed", async () => {
		const compat = { supportsMidConvoEffort: true, forceAdaptiveThinking: true };
		const { bed, pi, sent } = await start({ thinking: "high", model: { compat }, provider: { boundSignatures: true } });
		const work = async (session) => {
			bed.provider.agent.queue({ ...emit(6000), thinking: "First" }, { text: "Done.", thinking: "Second" });
			expect(await session.prompt("Work")).toBe("Done.");
		};
		await work(pi);
		await pi.compact();
		expect(sent()).toMatchObject([{ status: 200, droppedThinking: 0 }]);
		await work(pi);
		const cold = await pi.restart();
		await cold.compact();
		await work(cold);
		expect(bed.provider.requestsOf(({ status }) => status !== 200)).toEqual([]);
	});

	// gotgenes/pi-anthropic-auth#65
	test("a provider that refuses quoted reasoning gets a transcript without it", async () => {
		const { bed, pi, summary, sent } = await start();
		bed.provider.agent.queue({ text: "Done.", thinking: "PRIVATE REASONING" });
		await pi.prompt("Work");
		await pi.prompt("More");
		summary.always((request) =>
			request.text.includes("PRIVATE REASONING")
				? httpError(400, "Request blocked")
				: summaryText() + logIfAsked(request),
		);
		await (await pi.restart()).compact();
		expect(sent().map(({ status }) => status)).toEqual([400, 200]);
	});

	// agegr/pi-web#244
	test("a model that refuses thinking off gets its lowest level", async () => {
		const { pi, summary, sent } = await start({ thinking: "high", smartCompaction: { preset, model: "other/helper" } });
		await pi.prompt("Work");
		summary.queue(httpError(500));
		summary.always(({ thinking }) =>
			thinking.type === "disabled" ? httpError(400, "thinking cannot be disabled") : summaryText(),
		);
		await pi.compact();
		expect(sent().at(-1)).toMatchObject({ provider: "other", status: 200, thinking: { budget_tokens: 1024 } });
	});

	// vastsa/PI-Desktop#543
	test.each([
		["empty", { text: "" }],
		["cut short", { text: summaryText(), stop: "length" }],
		["cut off with its connection", { text: summaryText(), drop: "mid-stream" }],
		["a 500", httpError(500)],
	])("a summary that is %s is not committed", async (_fault, reply) => {
		const { pi, summary } = await start();
		await pi.prompt("Work");
		summary.always(reply);
		await expect(pi.compact()).rejects.toThrow();
		expect(await pi.compactions()).toEqual([]);
	});

	// anomalyco/opencode#48542
	test("a one-off request asks for no cache write, and a warm one reads over 90%", async () => {
		const { bed, pi, summary, sent } = await start();
		bed.provider.agent.queue(emit(60_000));
		await pi.prompt("Work");
		summary.queue("Not six sections");
		await pi.compact();
		const [warm, oneOff] = sent();
		expect(warm.usage.cacheRead / warm.tokens).toBeGreaterThan(0.9);
		expect([warm.usage.cacheWrite, oneOff.usage.cacheWrite, oneOff.cacheMarkers]).toEqual([0, 0, 0]);
	});
});
