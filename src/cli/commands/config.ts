import { SessionManager } from "@earendil-works/pi-coding-agent";
import { describePipeline, renderDescription } from "../../config/describe.ts";
import { withHeadlessPi } from "../../library/headless-pi.ts";
import { requireDirectory } from "../../library/open-session.ts";
import { defineCommand, JSON_FLAG, PRESET_FLAG } from "../command.ts";
import { print, printJson } from "../terminal.ts";

export default defineCommand({
	argument: "[project-dir]",
	flags: { preset: PRESET_FLAG, json: JSON_FLAG },
	run(directory, { preset, json }) {
		const settings = { preset };
		return withHeadlessPi(SessionManager.inMemory(requireDirectory(directory)), { settings }, async ({ runtime }) => {
			if (!runtime.connection) throw new Error("The pipeline did not start");
			const sources = { file: runtime.settingsFile, flags: settings };
			const description = describePipeline(runtime.connection.pipeline, sources);
			return json ? printJson(description) : print(renderDescription(description));
		});
	},
});
