/** From starting Pi to its first answer over RPC, which it gives once every extension is ready. */
import assert from "node:assert/strict";
import { Bed } from "../../bed/standalone.ts";
import { extensionFile } from "../../bed/workspace.ts";
import { PRESETS } from "../contenders.ts";
import { inRounds } from "../processes.ts";
import { atMost, figure, median, type Report } from "../report.ts";

const ROUNDS = 15;

async function startMs(bed: Bed): Promise<number> {
	const startedAt = performance.now();
	const pi = await bed.rpc();
	await pi.state();
	const ms = performance.now() - startedAt;
	await pi.close();
	assert.deepEqual([pi.stderr, pi.notifications], ["", []]);
	return ms;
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
		const rows = cases.map(({ name }, index) => ({
			"Pi with": name,
			"Start-up, ms": times[index],
			Ratio: `${figure(times[index] / times[0], 2)}×`,
		}));
		const targets = [
			atMost("Start-up with no settings file", times[1] / times[0], 1.15, "×"),
			atMost("Start-up with the slowest preset", Math.max(...times.slice(2)) / times[0], 1.15, "×"),
		];
		return { tables: [{ rows }], targets };
	} finally {
		for (const bed of beds) await bed.close();
	}
}
