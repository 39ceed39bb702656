import { SessionManager } from "@earendil-works/pi-coding-agent";
import { describePipeline, renderDescription } from "../../config/describe.ts";
import { withHeadlessPi } from "../../library/headless-pi.ts";
import { requireDirectory } from "../../library/open-session.ts";
import { defineCommand, JSON_FLAG, PRESET_FLAG } from "../command.ts";
import { print, printJson } from "../terminal.ts";

export default defineCommand({
	argument: "[project-dir]",
	flags: {
		preset: PRESET_FLAG,
		"session-model": { value: "provider/id", help: "Show the settings of a session on this model" },
		json: JSON_FLAG,
	},
	run(directory, { preset, json, "session-model": sessionModel }) {
		const options = { settings: { preset }, sessionModel };
		return withHeadlessPi(SessionManager.inMemory(requireDirectory(directory)), options, async ({ runtime }) => {
			if (!runtime.connection) throw new Error("The pipeline did not start");
			// A headless Pi also forces `enabled`, which is no choice of the user's.
			const sources = runtime.settingsSources.with(-1, { name: "flag", values: { preset } });
			const description = describePipeline(runtime.connection.pipeline, sources);
			return json ? printJson(description) : print(renderDescription(description));
		});
	},
});
