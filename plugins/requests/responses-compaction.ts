import { Type } from "typebox";
import { definePlugin, type Run, sessionTarget } from "../../src/index.ts";
import { focusLines, watchRequests } from "../../src/kit/index.ts";
import { Artifacts } from "./responses-compaction/artifacts.ts";
import { Attempt, type Setting } from "./responses-compaction/attempt.ts";
import { rejectsArtifact, replay } from "./responses-compaction/replay.ts";
import { isEligible } from "./responses-compaction/request.ts";
import { isPayload } from "./responses-compaction/wire.ts";

const RETIRED =
	"The provider cannot decrypt its compaction artifact, so the text summary takes over. Send your message again.";

/** Has OpenAI compact the conversation beside every compaction, and sends the result in place of the text summary. */
export default definePlugin({
	name: "responses-compaction",
	options: Type.Object({
		graceMs: Type.Integer({
			default: 120_000,
			minimum: 0,
			maximum: 600_000,
			description: "How long the provider may still take once the compaction is done.",
		}),
		retainedTokens: Type.Integer({
			default: 20_000,
			minimum: 0,
			description: "The most tokens of the user's messages sent beside an artifact; a tenth of the window at most.",
		}),
	}),
	apply(hooks, options) {
		watchRequests(hooks);
		let setting: Setting | undefined;
		let attempt: Attempt | undefined;

		const start = (run: Run): void => {
			const { model } = run.session;
			if (run.trigger.handsOff) return;
			// The protocol has no place for the user's focus.
			if (!setting || !isEligible(model, run) || !run.host || focusLines(run).length > 0 || run.trigger.revises) return;
			attempt?.giveUp("a newer compaction started");
			attempt = new Attempt(setting, run, model);
		};
		// `collect` runs for Pi's compactions, even those left to Pi, and for those at a turn boundary.
		hooks.collect.before((_span, run) => {
			if (run.trigger.reason !== "background") start(run);
		});
		// A background draft may never be used, so its request waits until it is.
		hooks.commit.after((_checkpoint, run) => {
			if (run.trigger.reason === "background" && !attempt?.isOpen) start(run);
		});

		hooks.connect.tap((pi, host, sessionContext) => {
			// The session would end before the artifact arrives, and the request is billed all the same.
			if (host.oneShot) return;
			const artifacts = new Artifacts(pi, sessionContext.sessionManager);
			setting = { ...options, host, artifacts, ctx: sessionContext };
			const configured = host.run(sessionContext);
			let replayedFor: string | undefined;

			const close = (): Promise<void> | undefined => attempt?.close();
			pi.on("session_compact", close);
			pi.on("session_compact_failed", close);
			// A compaction that Pi did not run fires neither of those.
			pi.on("turn_start", close);
			pi.on("agent_settled", close);

			pi.on("before_provider_request", ({ payload }, ctx) => {
				const { model } = sessionTarget(pi, ctx);
				const attached = isEligible(model, configured) ? artifacts.current(model) : undefined;
				const replayed = attached && isPayload(payload) ? replay(payload, attached) : undefined;
				replayedFor = replayed && attached?.compaction.id;
				return replayed;
			});
			pi.on("message_end", ({ message }, ctx) => {
				if (!replayedFor || message.role !== "assistant" || !rejectsArtifact(message.errorMessage ?? "")) return;
				artifacts.store(replayedFor, null);
				replayedFor = undefined;
				host.notify(ctx, RETIRED, "warning");
			});
			host.status((ctx) => {
				const { model } = sessionTarget(pi, ctx);
				if (!isEligible(model, configured)) return [];
				const last = attempt ? ` (last request ${attempt.outcome})` : "";
				return [`Responses artifact: ${artifacts.current(model) ? "available" : "none"}${last}`];
			});
		});
	},
});
