/** What the calibration scan costs on generated session files: `node test/bench/calibration.ts [megabytes]`. */
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { appendFile, mkdir, mkdtemp, rm, statfs, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { Calibration } from "../../plugins/triggers/calibrated-threshold/calibration.ts";
import { generateSession } from "../bed/sessions/generate.ts";
import { underLoad } from "./load.ts";

const VARIANTS = 8;
const PROJECTS = 40;
const MISMATCH = "Could not find the exact text in a.ts. The old text must match exactly.";

/** A session of 100,000 to 450,000 tokens, without its header, in which every tenth edit failed. */
function variant(index: number) {
	const session = generateSession({ tokens: 100_000 + index * 50_000, seed: index + 1 });
	const edits = session.entries.map((entry) => entry.message).filter((message) => message.toolName === "edit");
	const failed = edits.filter((_, n) => n % 10 === 0);
	for (const message of failed) Object.assign(message, { isError: true, content: [{ type: "text", text: MISMATCH }] });
	const text = session.toJsonl();
	return { body: Buffer.from(text.slice(text.indexOf("\n") + 1)), edits: edits.length, failed: failed.length };
}

async function writeSessions(agentDir: string, bytes: number) {
	const variants = Array.from({ length: VARIANTS }, (_, index) => variant(index));
	const written = { files: 0, bytes: 0, edits: 0, failed: 0 };
	let path = "";
	while (written.bytes < bytes) {
		const { body, edits, failed } = variants[written.files % VARIANTS];
		const directory = join(agentDir, "sessions", `--project-${written.files % PROJECTS}--`);
		const header = { type: "session", version: 3, id: `session-${written.files}`, timestamp: "2025-01-06T09:00:00Z" };
		path = join(directory, `${header.id}.jsonl`);
		await mkdir(directory, { recursive: true });
		await writeFile(path, [`${JSON.stringify(header)}\n`, body]);
		written.files++;
		written.bytes += body.length;
		written.edits += edits;
		written.failed += failed;
	}
	return { written, grow: () => appendFile(path, variants[0].body) };
}

async function scanOnce(agentDir: string) {
	const calibration = new Calibration(agentDir, new AbortController().signal);
	const load = await underLoad(() => calibration.refresh(""));
	const bands = [...calibration.models.values()].flat();
	const total = (key: string) => bands.reduce((sum, band) => sum + band[key], 0);
	return { ...load, edits: total("edits"), failed: total("failed") };
}

/** Each scan has a new process, as in a new Pi. The sessions were just written, so the disk cache is warm. */
export async function benchCalibration({ megabytes = 2400 } = {}) {
	const { bavail, bsize } = await statfs(tmpdir());
	assert(bavail * bsize > megabytes * 2e6, `${tmpdir()} needs ${megabytes * 2} MB free. Pass a smaller size.`);
	const agentDir = await mkdtemp(join(tmpdir(), "calibration-bench-"));
	try {
		const { written, grow } = await writeSessions(agentDir, megabytes * 1e6);
		const scan = async () => {
			const { stdout } = await promisify(execFile)(process.execPath, [import.meta.filename, "--scan", agentDir]);
			return JSON.parse(stdout);
		};
		const first = await scan();
		const unchanged = await scan();
		for (const { edits, failed } of [first, unchanged]) {
			assert.deepEqual([edits, failed], [written.edits, written.failed], "The scan miscounted.");
		}
		await grow();
		return { written, first, unchanged, oneFileGrown: await scan() };
	} finally {
		await rm(agentDir, { recursive: true, force: true });
	}
}

if (import.meta.main) {
	const [size = "2400", agentDir] = process.argv.slice(2);
	const figures = size === "--scan" ? await scanOnce(agentDir) : await benchCalibration({ megabytes: Number(size) });
	console.log(JSON.stringify(figures, null, 2));
}
