/** Pi's entry point. It imports nothing else until it knows that this Pi has the APIs we need. */
// Every Pi supplies its package under the old name; the new name does not resolve before 0.74.
import { type ExtensionAPI, VERSION } from "@mariozechner/pi-coding-agent";

const OLDEST_PI = "1.9.1";

export default async function compactionPipeline(pi: ExtensionAPI): Promise<void> {
	if (VERSION.localeCompare(OLDEST_PI, "en", { numeric: true }) >= 0) {
		const { load } = await import("./load.ts");
		(await load()).activate(pi);
		return;
	}
	const notice = `pi-compaction-pipeline is inactive on Pi ${VERSION}: upgrade to @earendil-works/pi-coding-agent ${OLDEST_PI} or later.`;
	pi.on("session_start", (_event, ctx) => {
		if (ctx.hasUI) ctx.ui.notify(notice, "warning");
		else process.stderr.write(`${notice}\n`);
	});
}
