/** Whether the user has allowed a project's config, which can run code and decides where the transcript goes. */
import { join } from "node:path";
import { ProjectTrustStore } from "@earendil-works/pi-coding-agent";
import { JsonFile } from "../settings/json-file.ts";
import { messageOf } from "../text/format.ts";
import { oneLine } from "../text/plain-text.ts";
import { type ConfigPlace, projectConfigs, projectSettings } from "./discovery.ts";

/** Each directory is a key of its own, so that two running Pis cannot undo each other's answers. */
const TRUST_SCHEMA = {
	type: "object",
	properties: { version: { const: 1, default: 1 } },
	additionalProperties: { type: "boolean" },
};

/** A project's config or settings file that was left unread. */
export interface IgnoredConfig {
	readonly file: string;
	readonly directory: string;
	/** `blocked`: a yes to us would not help, because Pi distrusts the project or the answers cannot be read. */
	readonly reason: "unasked" | "declined" | "blocked";
	/** Says so, and how to allow it. */
	readonly notice: string;
}

function trustFile(agentDir: string): JsonFile<Record<string, boolean | undefined>> {
	return new JsonFile(join(agentDir, "smart-compaction-trust.json"), TRUST_SCHEMA);
}

/** Remembers yes or no for exactly these directories; `undefined` forgets the answer. */
export function saveTrust(agentDir: string, directories: string[], trusted: boolean | undefined): Promise<void> {
	return trustFile(agentDir).update(Object.fromEntries(directories.map((directory) => [directory, trusted])));
}

/**
 * Answers for the config and the settings of the project that `cwd` lies in, and returns where they are. In a running
 * Pi, follow it with `runtime.refresh(ctx, { recompose: true })`.
 */
export async function setTrust(agentDir: string, cwd: string, trusted: boolean | undefined): Promise<string> {
	const config = projectConfigs(cwd);
	const found = [config, projectSettings(cwd, agentDir)].filter(({ files }) => files.length > 0);
	const directories = [...new Set((found.length > 0 ? found : [config]).map(({ directory }) => directory))];
	await saveTrust(agentDir, directories, trusted);
	return directories.join(" and ");
}

/**
 * Nothing if the config may be loaded: the user has said yes to us or, failing any answer to us, has saved a yes
 * in Pi. `ctx.isProjectTrusted()` is also true when Pi saw nothing to ask about, so it can only veto.
 */
export async function distrust(
	agentDir: string,
	{ directory, files: [file = directory] }: ConfigPlace,
	vetoedByPi: boolean,
): Promise<IgnoredConfig | undefined> {
	const ignored = (reason: IgnoredConfig["reason"], why: string): IgnoredConfig => ({
		file,
		directory,
		reason,
		notice: oneLine(`${file} is ignored: ${why}`),
	});
	if (vetoedByPi) {
		return ignored("blocked", "Pi does not trust this project. To allow it, run /trust in Pi and restart Pi.");
	}
	try {
		const answer = (await trustFile(agentDir).read())[directory] ?? new ProjectTrustStore(agentDir).get(directory);
		if (answer === true) return undefined;
		return ignored(
			answer === false ? "declined" : "unasked",
			"this project is not trusted. To allow it, run /smart-compaction trust in Pi, or pi-compaction trust in that directory.",
		);
	} catch (error) {
		return ignored("blocked", messageOf(error));
	}
}
