import { Type } from "typebox";
import { definePlugin, formatCount } from "../../src/index.ts";

/** A checkpoint costs a summary and the prompt cache, which a smaller gain does not repay. */
const WORTHWHILE_SHARE = 0.25;
const DESCRIPTION =
	"Replace the older part of this conversation with a checkpoint; the newest messages stay. Call it when a piece of " +
	"work is finished and its details are no longer needed, never in the middle of one. The run goes on afterwards.";

/** Gives the agent a `compact` tool, to ask for a compaction at the end of a piece of work. */
export default definePlugin({
	name: "compact-tool",
	apply(hooks) {
		let isPending = false;
		hooks.due.tap((due) => (isPending ? "compact" : due));
		hooks.connect.tap((pi, host) => {
			const withdraw = (): void => {
				isPending = false;
			};
			pi.on("session_compact", withdraw);
			pi.on("before_provider_request", withdraw);
			pi.on("agent_settled", withdraw);
			pi.registerTool({
				name: "compact",
				label: "Compact",
				description: DESCRIPTION,
				promptSnippet: "Compact the conversation once a piece of work is finished",
				parameters: Type.Object({}),
				async execute(_callId, _parameters, _signal, _onUpdate, ctx) {
					const moment = host.moment(ctx);
					if (!host.mayCompact(ctx)) throw new Error("Compaction is switched off or paused. Carry on without it.");
					if (moment.replaceable() < WORTHWHILE_SHARE) {
						throw new Error(
							`Too little of these ${formatCount(moment.tokens)} tokens is old enough. Carry on without it.`,
						);
					}
					isPending = true;
					const text = "A compaction has been asked for. Carry on, and do not call this again for the same work.";
					return { content: [{ type: "text", text }], details: undefined };
				},
			});
		});
	},
});
