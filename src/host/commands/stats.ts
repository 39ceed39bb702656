/** `/smart-compaction stats [days]`. */
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { projectFiles } from "../../session/project-files.ts";
import { renderStats } from "../../stats/report.ts";
import { gatherStats, parseDays } from "../../stats/tally.ts";
import type { Runtime } from "../runtime.ts";

export async function stats({ pi }: Runtime, ctx: ExtensionContext, argument: string): Promise<string> {
	const { sessionManager: manager, modelRegistry: models, cwd } = ctx;
	const days = parseDays(argument);
	const session = { path: manager.getSessionFile(), entries: manager.getEntries() };
	const catalogue = { piSettings: pi.getSettings(), find: models.find.bind(models) };
	const files = await projectFiles(cwd, manager.getSessionDir());
	return renderStats(await gatherStats({ session, files, catalogue, days }));
}
