import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { createBed } from "../bed/index.ts";
import { cli, cliProcess } from "./run-cli.ts";

const leavesMark = (mark: string, exported: string) =>
	`import { writeFileSync } from "node:fs"; writeFileSync(${JSON.stringify(mark)}, ""); export default ${exported};`;

test("config shows the plugins by stage and the source of each setting", async () => {
	const bed = await createBed({ smartCompaction: { preset: "native", enabled: false } });
	const { settings, hooks } = JSON.parse((await cli(bed, "config", "--preset", "extractive", "--json")).stdout);
	expect(settings).toContainEqual({ name: "preset", value: "extractive", source: "flag" });
	expect(settings).toContainEqual({ name: "enabled", value: false, source: bed.agentPath("smart-compaction.json") });
	expect(hooks[0].name).toBe("collect");
	expect((await cli(bed, "config")).stdout).toContain("Preset native.");
});

test("broken settings and unknown presets exit 2 with the cause", async () => {
	const bed = await createBed({ smartCompaction: { thresholdPercnt: 5 } });
	expect(await cli(bed, "config")).toMatchObject({ code: 2, stderr: expect.stringContaining('"thresholdPercent"') });
	bed.write(bed.agentPath("smart-compaction.json"), {});
	const result = await cli(bed, "config", "--preset", "extractiv");
	expect(result).toMatchObject({ code: 2, stderr: expect.stringContaining('"extractive"') });
});

test("a project's config runs only between trust and --revoke", async () => {
	const bed = await createBed({ smartCompaction: { preset: "extractive" } });
	const mark = bed.agentPath("ran");
	bed.write("pi-compaction.config.ts", leavesMark(mark, "{}"));
	const file = bed.sessionFile(bed.generate({ tokens: 30_000 }));

	expect(await cliProcess(bed, "compact", file)).toMatchObject({
		code: 0,
		stderr: expect.stringContaining("pi-compaction trust"),
	});
	expect((await cliProcess(bed, "config")).stdout).toContain("pi-compaction trust");
	await cliProcess(bed, "trust");
	await cliProcess(bed, "trust", "--revoke");
	await cliProcess(bed, "compact", file);
	expect(existsSync(mark)).toBe(false);

	expect((await cliProcess(bed, "trust")).stdout).toContain(bed.cwd);
	await cliProcess(bed, "compact", file);
	expect(existsSync(mark)).toBe(true);
});

test("no other extension is loaded, and an untrusted project's Pi settings do not count", async () => {
	const bed = await createBed();
	const mark = bed.agentPath("ran");
	bed.write(".pi/extensions/theirs.ts", leavesMark(mark, "() => {}"));
	bed.write(bed.agentPath("extensions/mine.ts"), leavesMark(mark, "() => {}"));
	bed.write(".pi/settings.json", { compaction: { keepRecentTokens: 900_000 } });
	const file = bed.sessionFile(bed.generate({ tokens: 30_000 }));
	expect((await cli(bed, "compact", file)).code).toBe(0);

	bed.write(bed.agentPath("trust.json"), { [bed.cwd]: true });
	expect((await cli(bed, "compact", file)).code).toBe(3);
	expect(existsSync(mark)).toBe(false);
});

test("an unknown preset is blamed on the settings file only if it stands there", async () => {
	const bed = await createBed({ smartCompaction: { preset: "Native" } });
	expect((await cli(bed, "config")).stderr).toContain('smart-compaction.json: There is no preset "Native"');
	expect((await cli(bed, "config", "--preset", "nope")).stderr).toMatch(/^There is no preset "nope"/);
});
