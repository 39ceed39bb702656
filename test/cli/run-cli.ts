import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { main } from "../../src/cli/main.ts";
import { borrowEnvironment } from "../bed/drivers/sdk.ts";
import type { Bed } from "../bed/index.ts";
import { CHILD_FLAGS } from "../bed/node-flags.ts";

export const BIN = join(import.meta.dirname, "../../bin/pi-compaction.js");

export function startCli(bed: Bed, args: string[]) {
	return spawn(process.execPath, [...CHILD_FLAGS, BIN, ...args], { cwd: bed.cwd, env: bed.env });
}

export async function finished(child: ReturnType<typeof startCli>) {
	const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);
	return { stdout, stderr, code };
}

/** Runs `pi-compaction` in the bed's project, to its end, as a child process. */
export function cliProcess(bed: Bed, ...args: string[]) {
	return finished(startCli(bed, args));
}

let lastRun: Promise<unknown> = Promise.resolve();

/** The same in this process, which has imported Pi already. Runs take turns, since each borrows the whole process. */
export function cli(bed: Bed, ...args: string[]) {
	const run = lastRun.then(() => callMain(bed, args));
	lastRun = run.catch(() => {});
	return run;
}

async function callMain(bed: Bed, args: string[]) {
	const output = { stdout: "", stderr: "" };
	const cwd = process.cwd();
	const globals = { console, Date };
	const undo = [
		borrowEnvironment(bed.env),
		() => process.chdir(cwd),
		() => Object.assign(globalThis, globals),
		...["SIGINT", "SIGTERM"].map((signal) => keepListeners(process, signal)),
		...Object.keys(output).flatMap((name) => [
			keepListeners(process[name], "error"),
			capture(process[name], (text) => (output[name] += text)),
		]),
	];
	try {
		process.chdir(bed.cwd);
		const code = await main(args);
		return { ...output, code };
	} finally {
		for (const step of undo) step();
	}
}

/** The returned function removes the listeners that were added since. */
function keepListeners(emitter, event: string) {
	const before = emitter.listeners(event);
	return () => {
		for (const listener of emitter.listeners(event)) if (!before.includes(listener)) emitter.off(event, listener);
	};
}

function capture(stream, receive: (text: string) => void) {
	const { write } = stream;
	stream.write = (chunk, ...rest) => {
		receive(String(chunk));
		rest.find((argument) => typeof argument === "function")?.();
		return true;
	};
	return () => Object.assign(stream, { write });
}
