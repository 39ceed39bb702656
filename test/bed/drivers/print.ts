import { existsSync } from "node:fs";
import { text } from "node:stream/consumers";
import { readEntries } from "../sessions/builder.ts";
import { type Launch, type StartOptions, spawnPi } from "./launch.ts";

export interface PrintOptions extends StartOptions {
	/** `--mode json` in place of `-p`. */
	json?: boolean;
	/** Piped input, which Pi puts before the first prompt. Takes more than an argument can. */
	stdin?: string;
}

/** Runs Pi to its end on these prompts. */
export async function runPrint(launch: Launch, prompts: string[], options: PrintOptions) {
	const running = spawnPi(launch, [...(options.json ? ["--mode", "json"] : []), "--print", ...prompts]);
	running.child.stdin.end(options.stdin);
	const [stdout, exitCode] = await Promise.all([text(running.child.stdout), running.exited]);
	const { sessionFile } = launch;
	const entries = sessionFile && existsSync(sessionFile) ? readEntries(sessionFile) : [];
	const lines = options.json ? stdout.split("\n").filter(Boolean) : [];
	return {
		stdout,
		stderr: running.stderr,
		exitCode,
		sessionFile,
		events: lines.map((line) => JSON.parse(line)),
		entries,
		compactions: entries.filter((entry) => entry.type === "compaction"),
	};
}
