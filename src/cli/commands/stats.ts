import { dirname } from "node:path";
import { getAgentDir } from "@earendil-works/pi-coding-agent";
import { SessionError } from "../../library/errors.ts";
import { loadModels, loadPiSettings } from "../../library/pi-setup.ts";
import { headerOf, projectFiles } from "../../session/project-files.ts";
import { renderStats } from "../../stats/report.ts";
import { gatherStats, parseDays } from "../../stats/tally.ts";
import { messageOf } from "../../text/format.ts";
import { defineCommand, JSON_FLAG } from "../command.ts";
import { findSession } from "../find-session.ts";
import { print, printJson } from "../terminal.ts";

function daysIn(argument: string): number | undefined {
	try {
		return argument === "." ? undefined : parseDays(argument);
	} catch (error) {
		throw new SessionError("input", `${messageOf(error)} To choose a session or a project, use --session.`);
	}
}

export default defineCommand({
	argument: "[days]",
	flags: {
		session: { value: "file, id or folder", help: "The session, and with it the project. Default: the latest here" },
		json: JSON_FLAG,
	},
	async run(argument, { session, json }, signal) {
		const days = daysIn(argument);
		const path = await findSession(session ?? ".");
		const cwd = (await headerOf(path))?.cwd;
		if (typeof cwd !== "string") throw new SessionError("input", `${path} is not a session file of Pi's.`);
		const models = await loadModels(getAgentDir());
		const piSettings = loadPiSettings(cwd, getAgentDir(), undefined).getSettings();
		const catalogue = { piSettings, find: models.getModel.bind(models) };
		const files = await projectFiles(cwd, dirname(path), signal);
		const stats = await gatherStats({ session: { path }, files, catalogue, days, signal });
		return json ? printJson(stats) : print(renderStats(stats));
	},
});
