import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import type { Bed } from "../bed/index.ts";

export const BIN = join(import.meta.dirname, "../../bin/pi-compaction.js");

export function startCli(bed: Bed, args: string[]) {
	return spawn(process.execPath, [BIN, ...args], { cwd: bed.cwd, env: bed.env });
}

export async function finished(child: ReturnType<typeof startCli>) {
	const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);
	return { stdout, stderr, code };
}

/** Runs `pi-compaction` in the bed's project, to its end. */
export function cli(bed: Bed, ...args: string[]) {
	return finished(startCli(bed, args));
}
