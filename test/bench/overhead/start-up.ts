/** From starting Pi to its first answer over RPC, which it gives once every extension is ready. */
import assert from "node:assert/strict";
import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import { Bed } from "../../bed/standalone.ts";
import { extensionFile } from "../../bed/workspace.ts";
import { PRESETS } from "../contenders.ts";
import { inRounds } from "../processes.ts";
import { atMost, figure, median, type Report } from "../report.ts";

const ROUNDS = 41;
const FIRST_ROUNDS = 11;

async function startMs(bed: Bed, options = {}): Promise<number> {
	const startedAt = performance.now();
	const pi = await bed.rpc(options);
	await pi.state();
	const ms = performance.now() - startedAt;
	await pi.close();
	assert.deepEqual([pi.stderr, pi.notifications], ["", []]);
	return ms;
}

/** As after an install: the compile caches know Pi, but not the extension. */
async function firstStartMs(bed: Bed): Promise<number> {
	const env = { TMPDIR: mkdtempSync(join(bed.cwd, "cache-")) };
	await startMs(bed, { env, extension: false });
	return startMs(bed, { env });
}

export async function benchStartUp(): Promise<Report> {
	const cases = [
		{ name: "An empty extension", extension: extensionFile("export default () => {};", "empty") },
		{ name: "No settings file" },
		...PRESETS.map((preset) => ({ name: `Settings file, ${preset}`, smartCompaction: { preset } })),
	];
	const beds = await Promise.all(cases.map(({ name, ...options }) => Bed.open({ ...options, emitTool: false })));
	try {
		const starts = beds.map((bed) => () => startMs(bed));
		// These fill the compile caches.
		await inRounds(2, starts);
		const times = (await inRounds(ROUNDS, starts)).map(median);
		const first = (
			await inRounds(
				FIRST_ROUNDS,
				beds.map((bed) => () => firstStartMs(bed)),
			)
		).map(median);
		const rows = cases.map(({ name }, index) => ({
			"Pi with": name,
			"Start-up, ms": times[index],
			Ratio: `${figure(times[index] / times[0], 2)}×`,
			"First start, ms": first[index],
			"Its ratio": `${figure(first[index] / first[0], 2)}×`,
		}));
		const targets = [
			atMost("Start-up with the slowest preset", Math.max(...times.slice(1)) / times[0], 1.12, "×"),
			atMost("The first start with the slowest preset", Math.max(...first.slice(1)) / first[0], 1.3, "×"),
		];
		return { tables: [{ rows }], targets };
	} finally {
		for (const bed of beds) await bed.close();
	}
}
