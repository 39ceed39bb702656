import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { Type } from "typebox";
import { definePlugin } from "../../src/index.ts";
import { Holder } from "./held-messages/holder.ts";

/**
 * Holds runs that are asked for during a manual compaction, and resumes an agent that one interrupted.
 * Every other compaction happens inside a run, where Pi queues messages by itself.
 */
export default definePlugin({
	name: "held-messages",
	options: Type.Object({
		resumeDelayMs: Type.Integer({
			default: 100,
			minimum: 1,
			description: 'How long a client or another extension has to resume the agent before "Continue." is sent.',
		}),
	}),
	apply(hooks, { resumeDelayMs }) {
		const holderOf = (pi: ExtensionAPI): Holder => new Holder(pi, resumeDelayMs);
		// Pi checks its threshold before a run reaches the gate, and would summarize the same messages again.
		hooks.due.tap((due, _moment, host) => (host.shared(holderOf).isHolding ? "hold" : due));
		hooks.connect.tap((pi, host, sessionCtx) => {
			const holder = host.shared(holderOf);
			holder.watch(sessionCtx, host.signal);
			pi.on("input", () => holder.inputArrived());
			pi.on("before_agent_start", (_event, ctx) => holder.runRequested(ctx));
			pi.on("agent_start", (_event, ctx) => holder.runStarted(ctx));
			pi.on("agent_end", (event) => holder.runEnded(event));
			pi.on("agent_settled", ({ aborted }, ctx) => holder.runSettled(aborted, ctx));
			pi.on("session_before_compact", (event, ctx) => {
				if (event.reason === "manual") holder.compactionStarted(event, ctx);
				else if (holder.isHolding) return { cancel: true };
				return undefined;
			});
			pi.on("session_compact", ({ reason }, ctx) => {
				if (reason === "manual") holder.compactionEnded(ctx);
			});
			pi.on("session_compact_failed", ({ reason }, ctx) => {
				if (reason === "manual") holder.compactionEnded(ctx);
			});
			host.signal.addEventListener("abort", () => holder.close());
		});
	},
});
