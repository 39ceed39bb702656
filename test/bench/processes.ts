/** Measurements in processes of their own, so that none inherits another's heap or compiled code. */
import assert from "node:assert/strict";
import { fork, spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { pathToFileURL } from "node:url";

export const CLI = join(import.meta.dirname, "../../bin/pi-compaction.js");
const REPORT_MEMORY =
	'data:text/javascript,import { writeSync } from "node:fs"; import { isMainThread } from "node:worker_threads";' +
	'if (isMainThread) process.on("exit", () => writeSync(3, String(process.resourceUsage().maxRSS)));';

/** Calls an exported function of `file` in a new process. Node's own flags, such as `--cpu-prof`, are passed on. */
export async function inNewProcess(file: string, exported: { name: string }, ...args: unknown[]) {
	const child = fork(import.meta.filename, { serialization: "advanced" });
	let result: ReturnType<typeof JSON.parse>;
	child.on("message", (message) => {
		result = message;
	});
	child.send({ url: pathToFileURL(file).href, name: exported.name, args });
	const [code] = await once(child, "close");
	assert.equal(code, 0, `${exported.name} failed; its error is above.`);
	return result;
}

/** Runs Node to its end, and gives its wall time and peak memory. */
export async function timeNode(args: string[], place: { cwd: string; env: Record<string, string> }) {
	const startedAt = performance.now();
	const child = spawn(process.execPath, ["--import", REPORT_MEMORY, ...args], {
		cwd: place.cwd,
		env: place.env,
		stdio: ["ignore", "ignore", "pipe", "pipe"],
	});
	const [[code], stderr, kibibytes] = await Promise.all([
		once(child, "close"),
		text(child.stderr),
		text(child.stdio[3]),
	]);
	assert.equal(code, 0, `node ${args.join(" ")} failed: ${stderr}`);
	return { ms: performance.now() - startedAt, megabytes: (Number(kibibytes) * 1024) / 1e6 };
}

export async function timed(work: () => unknown): Promise<number> {
	const startedAt = performance.now();
	await work();
	return performance.now() - startedAt;
}

/** Takes the measurements in turn, `rounds` times, so that a slow spell of the machine falls on all alike. */
export async function inRounds<Sample>(rounds: number, measurements: (() => Promise<Sample>)[]): Promise<Sample[][]> {
	const samples = measurements.map((): Sample[] => []);
	for (let round = 0; round < rounds; round++) {
		// In a fixed order, the garbage collector's rhythm would keep hitting the same one.
		for (const step of measurements.keys()) {
			const index = (round + step) % measurements.length;
			samples[index].push(await measurements[index]());
		}
	}
	return samples;
}

if (import.meta.main) {
	process.once("message", async ({ url, name, args }) => {
		process.send(await (await import(url))[name](...args), () => process.exit(0));
	});
}
