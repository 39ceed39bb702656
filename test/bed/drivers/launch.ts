import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { CHILD_FLAGS } from "../node-flags.ts";
import type { SessionBuilder } from "../sessions/builder.ts";

export const PI_DIR = resolve(
	process.env.PI_UNDER_TEST || join(import.meta.dirname, "../../../node_modules/@earendil-works/pi-coding-agent"),
);
const manifest = JSON.parse(readFileSync(join(PI_DIR, "package.json"), "utf8"));
export const PI_VERSION: string = manifest.version;
export const PI_LIBRARY = join(PI_DIR, manifest.main);
/** With `BUN_UNDER_TEST` set to a Bun binary, a spawned Pi runs under it. Bun would fetch a missing package unasked. */
const [RUNTIME, ...RUNTIME_FLAGS] = process.env.BUN_UNDER_TEST
	? [resolve(process.env.BUN_UNDER_TEST), "--no-install"]
	: [process.execPath, ...CHILD_FLAGS];

export interface StartOptions {
	/** Default: a new session. */
	session?: SessionBuilder | string;
	/** Writes no session file. Only the SDK can combine this with `session`. */
	inMemory?: boolean;
	/** Overrides the bed's option for this start. */
	extension?: boolean | string;
	/** Further command-line arguments; the SDK ignores them. */
	args?: string[];
	env?: Record<string, string>;
}

export interface Launch {
	cwd: string;
	env: Record<string, string>;
	args: string[];
	sessionFile: string | undefined;
	inMemory: boolean;
	earlyExtensions: string[];
	/** Ours, and those that load after it. */
	lateExtensions: string[];
	onClose(cleanUp: () => unknown): void;
}

/** Node's arguments for this launch. Without a mode they start the terminal UI. */
export function cliArguments(launch: Launch): string[] {
	if (launch.inMemory && launch.sessionFile) throw new Error("Only bed.sdk() can load a session into memory.");
	return [
		join(PI_DIR, manifest.bin.pi),
		...(launch.sessionFile ? ["--session", launch.sessionFile] : ["--no-session"]),
		...[...launch.earlyExtensions, ...launch.lateExtensions].flatMap((path) => ["--extension", path]),
		...launch.args,
	];
}

export function spawnPi(launch: Launch, modeArguments: string[]) {
	const child = spawn(RUNTIME, [...RUNTIME_FLAGS, ...cliArguments(launch), ...modeArguments], {
		cwd: launch.cwd,
		env: launch.env,
	});
	const running = {
		child,
		stderr: "",
		/** The exit code; null after a signal. */
		exited: new Promise<number | null>((resolve, reject) => child.once("close", resolve).once("error", reject)),
	};
	child.stdout.setEncoding("utf8");
	child.stderr.setEncoding("utf8").on("data", (text) => {
		running.stderr += text;
	});
	// Writing to a Pi that has died is reported through `exited`.
	child.stdin.on("error", () => {});
	launch.onClose(() => {
		child.kill("SIGKILL");
		return running.exited;
	});
	return running;
}
