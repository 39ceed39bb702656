/** A project's `.pi/smart-compaction.json`. It can choose where the conversation is sent, so it needs trust. */
import { JsonFile } from "../settings/json-file.ts";
import { type Settings, settingsSchema } from "../settings/schema.ts";
import { type SettingsSource, sourcesIn } from "../settings/sources.ts";
import type { ComposeOptions } from "./compose.ts";
import { projectSettings } from "./discovery.ts";
import { distrust, type IgnoredConfig } from "./trust.ts";

/** A file that is not trusted is not even opened. Throws if a trusted one is broken. */
export async function readProjectSettings(
	{ agentDir, cwd, vetoedByPi = false }: Pick<ComposeOptions, "agentDir" | "cwd" | "vetoedByPi">,
	model: string | undefined,
): Promise<{ sources: SettingsSource[]; ignored?: IgnoredConfig }> {
	const place = projectSettings(cwd, agentDir);
	const [path] = place.files;
	const ignored = path === undefined ? undefined : await distrust(agentDir, place, vetoedByPi);
	if (!path || ignored) return { sources: [], ignored };
	return { sources: sourcesIn(path, await new JsonFile<Settings>(path, settingsSchema).readOwn(), model) };
}
