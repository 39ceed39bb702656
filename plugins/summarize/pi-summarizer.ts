import { definePlugin } from "../../src/index.ts";
import { answerOptions, outputAllowance, piSummary, recordSelfCompact, summarizerOf } from "../../src/kit/index.ts";

/** Calls Pi's own summarizer on the session's model, or on `--model`. Unlike Pi's own path, the other plugins still take part. */
export default definePlugin({
	name: "pi-summarizer",
	skippable: true,
	options: answerOptions,
	apply(hooks, { maxAnswerTokens, attemptTimeoutMs: timeoutMs }) {
		hooks.summarize.tap(async (_stretches, run) => {
			const { model, thinkingLevel } = (run.host?.oneShot?.model && summarizerOf(run)) || run.session;
			if (!model) return undefined;
			const options = { maxTokens: Math.min(maxAnswerTokens, outputAllowance(model, run)) };
			const how = { fileLists: false, masked: true, options, timeoutMs };
			const draft = await piSummary(run, { model, thinkingLevel }, how);
			if (draft) recordSelfCompact(run, { summary: "native" });
			return draft;
		});
	},
});
