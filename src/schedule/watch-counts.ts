/** Holds the counts of the agent's requests against what was sent, and keeps a learned window in step with them. */
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { cuttingServers } from "../pi/cutting-servers.ts";
import { liveSession, shadow } from "../pi/live-session.ts";
import { learn } from "../providers/learned.ts";
import { prunedEntry } from "../session/meter.ts";
import { inputTokensOf, reportedTokens, sum, weightOf } from "../session/size.ts";
import type { Gauge } from "./gauge.ts";

/** A learned window is the largest count seen, which the real one exceeds by less than this. */
const RAISED = 1.25;
const PRUNED = 0.9;

function bodyWeight(value: unknown): number {
	if (typeof value === "string") return weightOf(value);
	if (typeof value !== "object" || !value || ArrayBuffer.isView(value)) return 0;
	return sum(Object.entries(value), ([key, inner]) => 1 + key.length / 4 + bodyWeight(inner));
}

export function watchCounts(pi: ExtensionAPI, ctx: ExtensionContext, gauge: Gauge, until: AbortSignal): void {
	let body: unknown;
	const runner = liveSession(ctx)?.extensionRunner;
	// An extension that loads later can still prune the request, which no event would show us.
	const restore =
		runner &&
		shadow(runner, "emitBeforeProviderRequest", (emit) => async (payload) => {
			body = await emit(payload);
			return body;
		});
	if (restore) until.addEventListener("abort", restore);

	// After a restart, the counts of pruned requests would pass for too low.
	pi.on("agent_settled", (_event, { sessionManager }) => {
		const { meter, tokens } = gauge.read(sessionManager);
		if (meter.sentShare < PRUNED) prunedEntry.append(pi, { tokens });
	});
	pi.on("message_end", ({ message }, replyCtx) => {
		if (message.role !== "assistant") return;
		const ceiling = gauge.answered(message, () => bodyWeight(body));
		body = undefined;
		const model = replyCtx.modelRegistry.find(message.provider, message.model);
		if (!model || !reportedTokens(message)) return;
		const servers = cuttingServers(pi, replyCtx, gauge.learned);
		const [window = Infinity, count] = [servers.windowOf(model), inputTokensOf(message)];
		if (count > window) learn(pi, model, { window: count > window * RAISED ? model.contextWindow : count });
		else if (ceiling) servers.report(model, ceiling);
	});
}
