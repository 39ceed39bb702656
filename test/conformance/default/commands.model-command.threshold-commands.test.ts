import { existsSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { type BedOptions, createBed, httpError, summaryText } from "../../bed/index.ts";

async function start(options: BedOptions = {}) {
	const bed = await createBed({ settings: { compaction: { keepRecentTokens: 500 } }, ...options });
	const pi = await bed.sdk({ ui: true, session: bed.generate({ tokens: 6000 }) });
	const path = bed.agentPath("smart-compaction.json");
	const stored = () => (existsSync(path) ? JSON.parse(bed.read(path)) : undefined);
	const complete = async (command: string, typed: string) =>
		(await pi.session.extensionRunner.getCommand(command)?.getArgumentCompletions?.(typed))?.map(({ value }) => value);
	return { bed, pi, path, stored, complete };
}

describe("/compaction-model", () => {
	const models = [{}, { provider: "router", id: "vendor/small-1" }];

	test("sets a model whose id has slashes, and the next compaction uses it", async () => {
		const { bed, pi, stored } = await start({ models });
		expect(await pi.command("/compaction-model Router/Vendor/Small-1")).toContain("router/vendor/small-1");
		expect(stored()).toEqual({ version: 1, model: "router/vendor/small-1" });
		await pi.compact();
		expect(bed.provider.lastRequest("summary")).toMatchObject({ provider: "router", model: "vendor/small-1" });
	});

	test("opens a picker that starts at the current choice, and a cancel changes nothing", async () => {
		const { pi, stored } = await start();
		pi.answer(undefined, "other/helper", "inherit");
		await pi.command("/compaction-model");
		expect(stored()).toBeUndefined();
		await pi.command("/compaction-model");
		expect(stored().model).toBe("other/helper");
		await pi.command("/compaction-model");
		expect(stored().model).toBe("inherit");
		expect(pi.dialogs.at(-1)?.options).toEqual(["other/helper", "inherit", "loop/main"]);
	});

	test("takes an id alone if only one provider has it", async () => {
		const { pi, stored } = await start({ models: [{}, { provider: "third", id: "main" }] });
		expect(await pi.command("/compaction-model main")).toContain("Did you mean loop/main, third/main?");
		await pi.command("/compaction-model helper");
		expect(stored().model).toBe("other/helper");
	});

	test("refuses an unknown model and one without a login", async () => {
		const { pi, stored } = await start();
		const [known] = pi.session.modelRuntime.getModels("anthropic");
		expect(await pi.command("/compaction-model loop/nothing")).toContain("Usage: /compaction-model");
		expect(await pi.command(`/compaction-model anthropic/${known.id}`)).toContain("/login");
		expect(stored()).toBeUndefined();
	});

	test("completes any part of a name, and steps aside once it is whole", async () => {
		const { complete } = await start({ models });
		expect(await complete("compaction-model", "SMALL")).toEqual(["router/vendor/small-1"]);
		expect(await complete("compaction-model", "loop/main")).toBeUndefined();
	});

	test("says so when the preset no longer has it", async () => {
		const { bed, pi, path, stored } = await start();
		bed.write(bed.agentPath(".pi-compactionrc.json"), { plugins: { "model-command": false } });
		bed.write(path, { enabled: false });
		expect(await pi.command("/compaction-model other/helper")).toContain("no /compaction-model");
		expect(stored()).toEqual({ enabled: false });
	});
});

describe("/smart-compaction", () => {
	test("shows the preset, the model and the settings file", async () => {
		const { pi, path } = await start({ smartCompaction: { model: "other/helper" } });
		const status = await pi.command("/smart-compaction");
		for (const part of ["enabled", "Preset: default", "model: other/helper", path, "Automatic compaction: on"]) {
			expect(status).toContain(part);
		}
		expect(status).toMatch(/Context: [\d.]+k of 18[34][\d.]*k tokens \(Pi's own threshold\)/);
		expect(status).toContain("Threshold: hybrid, at 95% of the model's window or 400,000 tokens");
		expect(await pi.command("/smart-compaction STATUS")).toBe(status);
		await pi.command("/smart-compaction percent 50");
		expect(await pi.command("/smart-compaction")).toContain("of 100k tokens (hybrid threshold)");
	});

	test("shows the last compaction's time, cost and cache use, also after a restart", async () => {
		const { bed, pi } = await start();
		const usage = { input: 1000, cacheRead: 9000, cacheWrite: 0, output: 200 };
		bed.provider.summary.queue({ text: summaryText(), usage });
		await pi.compact();
		const status = await (await pi.restart()).command("/smart-compaction");
		expect(status).toMatch(/Last compaction: .*tokens\n +[\d.]+ m?s · \$0\.0029 · 90% of 10k input tokens read from/);
	});

	test("says when automatic compaction is off in Pi", async () => {
		const { pi } = await start({ settings: { compaction: { enabled: false } } });
		expect(await pi.command("/smart-compaction")).toContain("off, because Pi's compaction.enabled is false");
	});

	test("says when automatic compaction is paused after a failure", async () => {
		const { bed, pi } = await start();
		bed.provider.summary.always(httpError(401));
		await expect(pi.compact()).rejects.toThrow();
		expect(await pi.command("/smart-compaction")).toContain("Automatic compaction: paused");
	});

	test("disable gives compaction back to Pi, and enable takes it again", async () => {
		const { bed, pi, stored } = await start();
		await pi.command("/smart-compaction Disable");
		expect(await pi.command("/smart-compaction")).toContain("disabled");
		await pi.command("/smart-compaction percent 80");
		await pi.compact();
		expect(new Set(bed.provider.requests.map(({ kind }) => kind))).toEqual(new Set(["pi-summary"]));
		await pi.command("/smart-compaction enable");
		await pi.prompt("More. ".repeat(500));
		await pi.prompt("And more. ".repeat(500));
		await pi.compact();
		expect(bed.provider.requests.at(-1)?.kind).toBe("summary");
		expect(stored()).toEqual({ version: 1, enabled: true, thresholdPercent: 80 });
	});

	test("each threshold form changes its own key alone", async () => {
		const { pi, stored } = await start({ smartCompaction: { model: "other/helper" } });
		let expected: object = stored();
		for (const [form, change, shown] of [
			["threshold PERCENT", { thresholdMode: "percent" }, "percent, at 95%"],
			["percent 80%", { thresholdPercent: 80 }, "80%"],
			["hard-limit 300,000", { hardLimitTokens: 300_000 }, "this mode does not use it"],
			["threshold hard", { thresholdMode: "hard" }, "300,000 tokens"],
			["threshold hybrid", { thresholdMode: "hybrid" }, "whichever comes first"],
			["hard-limit   250k", { hardLimitTokens: 250_000 }, "250,000 tokens"],
			["max-bytes 4mb", { maxRequestBytes: 4_000_000 }, "4,000,000 bytes"],
			["max-bytes OFF", { maxRequestBytes: undefined }, "off"],
		] as const) {
			expect(await pi.command(`/smart-compaction ${form}`)).toContain(shown);
			expected = { ...expected, ...change };
			expect(stored()).toEqual(expected);
		}
	});

	test("a bad argument changes nothing and shows the usage", async () => {
		const { pi, stored } = await start();
		const forms = ["threshold", "threshold soft", "percent 0", "percent 101", "hard-limit -1", "hard-limit 400"];
		for (const form of [...forms, "max-bytes lots", "disable now", "preset nonesuch", "preset constructor"]) {
			expect(await pi.command(`/smart-compaction ${form}`)).toContain(`Usage: /smart-compaction ${form.split(" ")[0]}`);
			expect(pi.notifications.at(-1)?.level).toBe("error");
		}
		expect(await pi.command("/smart-compaction treshold hard")).toMatch(/Did you mean "threshold"\?\nUsage/);
		expect(stored()).toBeUndefined();
	});

	test("preset switches at once, by name or from a picker", async () => {
		const { bed, pi, stored } = await start();
		expect(await pi.command("/smart-compaction preset Native")).toBe("Preset: native.");
		await pi.compact();
		expect(bed.provider.requests.at(-1)?.kind).toBe("pi-summary");
		pi.answer("default");
		await pi.command("/smart-compaction preset");
		expect(pi.dialogs[0].options).toEqual(expect.arrayContaining([expect.stringMatching(/^native +Pi.s own summary/)]));
		expect(stored()).toEqual({ version: 1, preset: "default" });
	});

	test("preset repairs settings that name an unknown one", async () => {
		const { pi } = await start({ smartCompaction: { preset: "nonesuch" } });
		expect(await pi.command("/smart-compaction")).toMatch(/cannot run\nProblem: .*nonesuch/);
		await pi.command("/smart-compaction preset default");
		await expect(pi.compact()).resolves.toBeDefined();
	});

	test("pipeline lists the steps, and help the forms", async () => {
		const { pi } = await start();
		expect(await pi.command("/smart-compaction pipeline")).toMatch(/annotate[\s\S]*background-jobs/);
		expect(await pi.command("/smart-compaction help all")).toMatch(/preset \[name\][\s\S]*max-bytes <bytes \| off>/);
	});

	test("trust loads the project's config at once, and untrust drops it", async () => {
		const { pi } = await start({ files: { ".pi-compactionrc.json": { plugins: { "threshold-commands": false } } } });
		const hasThresholdForms = async () => (await pi.command("/smart-compaction help")).includes("hard-limit");
		expect(await pi.command("/smart-compaction")).toContain(".pi-compactionrc.json is ignored");
		await pi.command("/smart-compaction trust");
		expect(await hasThresholdForms()).toBe(false);
		await pi.command("/smart-compaction untrust");
		expect(await hasThresholdForms()).toBe(true);
	});

	test("with a broken config, the status names it and disable lets Pi compact", async () => {
		const { bed, pi } = await start({ agentFiles: { ".pi-compactionrc.json": "{" } });
		expect(await pi.command("/smart-compaction")).toMatch(/Problem: .*\.pi-compactionrc\.json/s);
		await pi.command("/smart-compaction disable");
		await pi.compact();
		expect(bed.provider.requests.at(-1)?.kind).toBe("pi-summary");
	});

	test("completes forms and their arguments", async () => {
		const { complete } = await start();
		expect(await complete("smart-compaction", "H")).toEqual(["handoff ", "hard-limit ", "help"]);
		expect(await complete("smart-compaction", "Threshold h")).toEqual(["threshold hard", "threshold hybrid"]);
		expect(await complete("smart-compaction", "preset ")).toContain("preset default");
		expect(await complete("smart-compaction", "status")).toBeUndefined();
	});

	test("answers over RPC", async () => {
		const pi = await (await createBed()).rpc();
		expect(await pi.command("/smart-compaction percent 80")).toContain("80%");
		expect(await pi.command("/compaction-model other/helper")).toContain("other/helper");
	});

	test("answers in print mode, with lists in place of pickers, and calls no model", async () => {
		const bed = await createBed();
		const { stderr, exitCode } = await bed.print([
			"/smart-compaction",
			"/smart-compaction preset",
			"/compaction-model",
		]);
		expect(stderr).toMatch(/Smart compaction: enabled[\s\S]*Available: default[\s\S]*\n {2}other\/helper/);
		expect(exitCode).toBe(0);
		expect(bed.provider.requests).toEqual([]);
	});
});
