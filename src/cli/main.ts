/** The `pi-compaction` command: its table of subcommands, help, signals and exit codes. */
import { Console } from "node:console";
import { readFileSync } from "node:fs";
import { findPackageJSON } from "node:module";
import { constants } from "node:os";
import { parseArgs } from "node:util";
import { SessionError, type SessionErrorKind } from "../library/errors.ts";
import { suggest } from "../settings/check.ts";
import { messageOf } from "../text/format.ts";
import { table } from "../text/table.ts";
import type { Command } from "./command.ts";
import { print, tell } from "./terminal.ts";

/** Each is loaded when it is used, since most import Pi. */
const COMMANDS = new Map<string, readonly [summary: string, load: () => Promise<{ default: Command }>]>([
	["compact", ["Compact a session file and print the checkpoint", () => import("./commands/compact.ts")]],
	["inspect", ["Show what fills a session's context, and its compactions", () => import("./commands/inspect.ts")]],
	["show", ["Print a session's latest checkpoint", () => import("./commands/show.ts")]],
	["recall", ["Search a session, or all of this project's", () => import("./commands/recall.ts")]],
	["stats", ["Show what compaction cost and saved in a project", () => import("./commands/stats.ts")]],
	["eval", ["Score what presets and Pi alone remember after compacting", () => import("./commands/eval.ts")]],
	["config", ["Show the plugins by stage, and where each setting came from", () => import("./commands/config.ts")]],
	["trust", ["Allow a project's compaction config, which can run code", () => import("./commands/trust.ts")]],
]);

const EXIT_CODES: Readonly<Record<SessionErrorKind, number>> = { failed: 1, input: 2, "nothing-to-compact": 3 };

const HELP = `Usage: pi-compaction <command> [options]

${table([...COMMANDS].map(([name, [summary]]) => [name, summary]))}

pi-compaction <command> --help lists a command's options; --version prints the version.
Exit codes: 0 done, 1 failed, 2 bad input or usage, 3 nothing to compact, 130 interrupted.`;

function version(): string {
	const manifest = readFileSync(findPackageJSON(import.meta.url) as string, "utf8");
	return (JSON.parse(manifest) as { version: string }).version;
}

function parse(command: Command, usage: string, args: string[]): ReturnType<typeof parseArgs> {
	const flags = Object.entries(command.flags).map(([flag, { value, multiple = false }]) => [
		flag,
		{ type: value ? "string" : "boolean", multiple },
	]);
	const options = { ...Object.fromEntries(flags), help: { type: "boolean", short: "h" } };
	try {
		return parseArgs({ args, options, allowPositionals: true });
	} catch (error) {
		const [, unknown] = /^Unknown option '(.*?)'/.exec(messageOf(error)) ?? [];
		const valid = Object.keys(options).map((flag) => `--${flag}`);
		const cause = unknown ? `There is no option ${unknown}. ${suggest(unknown, valid)}` : messageOf(error);
		throw new SessionError("input", `${cause}\n${usage}`);
	}
}

async function dispatch([name, ...args]: readonly string[], signal: AbortSignal): Promise<void> {
	if (name === undefined) throw new SessionError("input", HELP);
	if (["--help", "-h", "help"].includes(name)) return print(HELP);
	if (name === "--version") return print(version());
	const row = COMMANDS.get(name);
	if (!row) throw new SessionError("input", `There is no command "${name}". ${suggest(name, [...COMMANDS.keys()])}`);

	const [summary, load] = row;
	const command = (await load()).default;
	const usage = `Usage: pi-compaction ${name} ${command.argument} [options]`;
	const { values, positionals } = parse(command, usage, args);
	if (values.help) {
		const flags = Object.entries(command.flags).map(([flag, { value, help }]) => [
			value ? `--${flag} <${value}>` : `--${flag}`,
			help,
		]);
		return print(`${usage}\n\n${summary}.\n\n${table(flags)}`);
	}
	if (positionals.length > 1 && !command.argument.endsWith("...")) {
		throw new SessionError("input", `${name} takes one argument, and got ${positionals.length}.\n${usage}`);
	}
	if (positionals.length === 0 && command.argument.startsWith("<")) throw new SessionError("input", usage);
	await command.run(positionals[0] ?? ".", values as never, signal, positionals.slice(1));
}

/** Runs the CLI and returns its exit code. */
export async function main(args: readonly string[]): Promise<number> {
	let lostOutput: Error | undefined;
	process.stdout.on("error", (error: NodeJS.ErrnoException) => {
		// A reader such as `head` may leave early; a full disk is a failure.
		if (error.code !== "EPIPE") lostOutput = error;
	});
	process.stderr.on("error", () => {});
	// A plugin's `console.log` must not end up in the result.
	globalThis.console = new Console(process.stderr);
	const interrupt = new AbortController();
	let interruptedBy: number | undefined;
	for (const name of ["SIGINT", "SIGTERM"] as const) {
		// Not `once`: Pi's lock library kills the process when it finds itself the only listener.
		process.on(name, () => {
			if (interruptedBy) process.exit(128 + interruptedBy);
			interruptedBy = constants.signals[name];
			interrupt.abort(new Error("Interrupted; nothing was written."));
		});
	}

	let code = 0;
	try {
		await dispatch(args, interrupt.signal);
	} catch (error) {
		tell(messageOf(interrupt.signal.reason ?? error));
		code = interruptedBy ? 128 + interruptedBy : EXIT_CODES[error instanceof SessionError ? error.kind : "failed"];
	}
	for (const stream of [process.stdout, process.stderr]) await new Promise((flushed) => stream.write("", flushed));
	await new Promise(setImmediate);
	if (lostOutput) tell(`The output could not be written: ${lostOutput.message}`);
	return lostOutput ? EXIT_CODES.failed : code;
}
