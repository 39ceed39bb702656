import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { type BedOptions, createBed } from "../../bed/index.ts";

const DEFAULTS = {
	version: 1,
	enabled: true,
	model: "inherit",
	thinkingLevel: "inherit",
	thresholdMode: "hybrid",
	thresholdPercent: 95,
	hardLimitTokens: 400_000,
};

async function start(options: BedOptions = {}) {
	const bed = await createBed({ settings: { compaction: { keepRecentTokens: 500 } }, ...options });
	const pi = await bed.sdk({ ui: true, session: bed.generate({ tokens: 6000 }) });
	return { bed, pi, path: bed.agentPath("smart-compaction.json") };
}

test("without a file the defaults apply, and none is written", async () => {
	const { bed, pi, path } = await start();
	const status = await pi.command("/smart-compaction");
	expect(existsSync(path)).toBe(false);
	bed.write(path, DEFAULTS);
	expect(await pi.command("/smart-compaction")).toBe(status);
	expect(await pi.command("/smart-compaction threshold hybrid")).toMatch(/95% .* 400,000 tokens/);
});

test("an edit by hand applies to the next compaction, without a reload", async () => {
	const { bed, pi, path } = await start();
	bed.write(path, { ...DEFAULTS, model: "other/helper", thinkingLevel: "low" });
	await pi.compact();
	expect(bed.provider.lastRequest("summary")).toMatchObject({ model: "helper", thinking: { type: "enabled" } });
});

test.each([
	[undefined, 16_384],
	[3000, 3000],
])("with maxSummaryTokens %s, the summary may use %i tokens", async (maxSummaryTokens, limit) => {
	const { bed, pi } = await start({ smartCompaction: { maxSummaryTokens } });
	await pi.compact();
	expect(bed.provider.lastRequest("summary").maxTokens).toBe(limit);
});

test.each([
	['{"enabled": true,}', "not valid JSON"],
	['{"thresholdPercent": 150}', "thresholdPercent must be <= 100"],
])("a broken file is reported and kept, until it is fixed: %s", async (text, cause) => {
	const { bed, pi, path } = await start({ smartCompaction: text });
	expect(await pi.prompt("Hello.")).toBe("Done.");
	await pi.prompt("Hello again.");
	expect(pi.notifications.filter(({ message }) => message.includes(path) && message.includes(cause))).toHaveLength(1);

	for (const form of ["", "disable", "percent 80", "preset default", "pipeline"]) {
		expect(await pi.command(`/smart-compaction ${form}`)).toContain(cause);
	}
	expect(await pi.command("/compaction-model other/helper")).toContain(cause);
	await expect(pi.compact()).rejects.toThrow("cancelled");
	expect(bed.read(path)).toBe(text);

	bed.write(path, {});
	await expect(pi.compact()).resolves.toBeDefined();
});

test("two running Pis keep and see each other's changes", async () => {
	const bed = await createBed();
	const [first, second] = await Promise.all([bed.rpc(), bed.rpc()]);
	await Promise.all([first.command("/smart-compaction percent 70"), second.command("/compaction-model other/helper")]);
	const stored = JSON.parse(bed.read(bed.agentPath("smart-compaction.json")));
	expect(stored).toEqual({ version: 1, thresholdPercent: 70, model: "other/helper" });
	expect(await first.command("/smart-compaction")).toContain("other/helper");
});
