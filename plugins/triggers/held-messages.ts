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
		hooks.connect.tap((_pi, host, ctx) => host.shared(holderOf).follow(ctx, host.signal));
	},
});
