import { messageOf } from "../text/format.ts";
import type { Failure } from "./run.ts";

/** A plugin threw or hung. */
export class PluginError extends Error {
	constructor(plugin: string, hook: string, cause: unknown) {
		super(`Plugin "${plugin}" failed in ${hook}: ${messageOf(cause)}`, { cause });
	}
}

/** No strategy produced a valid draft. Without failures, none applied. */
export class NoDraftError extends Error {
	readonly failures: readonly Failure[];

	constructor(failures: readonly Failure[]) {
		const last = failures.at(-1);
		const count = failures.length > 1 ? `${failures.length} attempts failed, the last` : "The attempt failed";
		super(last ? `${count} (${last.attempt}): ${last.message}` : "No plugin wrote a summary");
		this.failures = failures;
	}
}
