import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { definePlugin, formatCount, type Host, type Moment } from "../../src/index.ts";
import { modelName } from "../../src/kit/index.ts";
import { Calibration } from "./calibrated-threshold/calibration.ts";
import { findThreshold } from "./calibrated-threshold/rule.ts";

/** If most of the context would stay, as with a tail of huge tool results, the next turn would compact again. */
const WORTHWHILE_SHARE = 0.5;

function calibration(_pi: ExtensionAPI, host: Host): Calibration {
	return new Calibration(host.agentDir, host.signal);
}

/** Nothing unless it comes before Pi's own. */
function thresholdOf({ model, limits }: Moment, host: Host): number | undefined {
	const { tokens } = findThreshold((model && host.shared(calibration).models.get(modelName(model))) || []);
	return tokens !== undefined && tokens < limits.piThreshold ? tokens : undefined;
}

function connect(pi: ExtensionAPI, host: Host): void {
	const counts = host.shared(calibration);
	// The scan runs while the model answers, not while Pi starts.
	pi.on("agent_start", (_event, ctx) => counts.refreshIfOld(ctx.sessionManager.getSessionDir()));
	pi.on("message_end", async ({ message }) => void (message.role === "assistant" && (await counts.load())));
	host.status(async (ctx) => {
		await counts.load();
		const threshold = thresholdOf(host.moment(ctx), host);
		const value = threshold ? `${formatCount(threshold)} tokens` : "none";
		return [`Calibrated threshold: ${value} (see /smart-compaction calibration)`];
	});
	host.command({
		name: "calibration",
		tuning: true,
		description: "Show failed edits by context size, and the threshold that follows",
		async run(_argument, ctx) {
			const { model, limits } = host.moment(ctx);
			await counts.refresh(ctx.sessionManager.getSessionDir());
			const { calibrationReport } = await import("./calibrated-threshold/report.ts");
			return calibrationReport(counts, model ? modelName(model) : "", limits.piThreshold);
		},
	});
}

/** Compacts at the context size from which this machine's sessions show the model's edits failing more often. */
export default definePlugin({
	name: "calibrated-threshold",
	apply(hooks) {
		hooks.connect.tap(connect);
		hooks.due.tap((due, moment, host) => {
			const isPast = moment.at !== "idle" && moment.tokens >= (thresholdOf(moment, host) ?? Infinity);
			return isPast && moment.replaceable() >= WORTHWHILE_SHARE ? "compact" : due;
		});
	},
});
