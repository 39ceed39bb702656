import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { definePlugin } from "../../src/index.ts";

const TIP =
	"Tip: the instant preset compacts in the background, remembers more and lets the agent search the past. " +
	"Try /smart-compaction preset instant. This is shown only once.";

/** Tells a user what `instant` adds, once ever, after a compaction. */
export default definePlugin({
	name: "instant-tip",
	apply(hooks) {
		hooks.connect.tap((pi, host) => {
			if (host.oneShot) return;
			const marker = join(host.agentDir, "smart-compaction-tip-shown");
			// Of several Pis, only the one that creates the file shows the tip.
			const show = (ctx: ExtensionContext): Promise<void> =>
				writeFile(marker, "", { flag: "wx" }).then(
					() => host.notify(ctx, TIP),
					() => {},
				);
			const stop = pi.on("session_compact", async (_event, ctx) => {
				stop();
				// In the terminal, a notice replaces one just before it, which here has the compaction's figures.
				if (ctx.mode === "tui") pi.on("agent_settled", (_settled, later) => show(later));
				else if (ctx.hasUI) await show(ctx);
			});
		});
	},
});
