/** What a session knows of servers that cut a long prompt, and how the user hears of one. */
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { cutNotice } from "../providers/ceiling.ts";
import { type Learned, learn, lessonFor } from "../providers/learned.ts";
import { modelName } from "../session/models.ts";
import type { CuttingServers } from "../session/view.ts";
import { afterRedraw, notify, unlessEnded } from "./notices.ts";

function warn(pi: ExtensionAPI, ctx: ExtensionContext, notice: string): void {
	notify(ctx, notice, "warning");
	if (ctx.mode !== "tui") return;
	// The terminal wipes it when it draws the checkpoint that follows.
	const unsubscribe = pi.on("session_compact", () => {
		unsubscribe();
		afterRedraw(() => notify(ctx, notice, "warning"));
	});
}

export function cuttingServers(pi: ExtensionAPI, ctx: ExtensionContext, learned: Learned): CuttingServers {
	const { modelRegistry } = ctx;
	const found = new Map<string, number>();
	const servers: CuttingServers = {
		windowOf(model) {
			const { window, declared } = lessonFor(modelRegistry.find(model.provider, model.id), learned);
			return (
				found.get(modelName(model)) ?? (window && declared !== undefined && window !== declared ? window : undefined)
			);
		},
		report(model, window) {
			const known = servers.windowOf(model);
			// Counts that show one window differ by a message or so.
			if (known && window > known * 0.8) return;
			found.set(modelName(model), window);
			unlessEnded(() => {
				learn(pi, model, { window, declared: modelRegistry.find(model.provider, model.id)?.contextWindow });
				warn(pi, ctx, cutNotice(modelName(model), window));
			});
		},
	};
	return servers;
}
