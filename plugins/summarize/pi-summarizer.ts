import { definePlugin } from "../../src/index.ts";
import {
	answerLimit,
	answerOptions,
	outputAllowance,
	piSummary,
	selfCompactRecorder,
	summarizerOf,
} from "../../src/kit/index.ts";

/** Calls Pi's own summarizer on the session's model, or on `--model`. Unlike Pi's own path, the other plugins still take part. */
export default definePlugin({
	name: "pi-summarizer",
	options: answerOptions,
	apply(hooks, { maxAnswerTokens, attemptTimeoutMs: timeoutMs }) {
		const record = selfCompactRecorder(hooks);
		let isModelNamed = false;
		hooks.connect.tap((_pi, host) => {
			isModelNamed = host.oneShot?.model !== undefined;
		});
		hooks.summarize.tap(async (_stretches, run) => {
			const { model, thinkingLevel } = (isModelNamed && summarizerOf(run)) || run.session;
			if (!model) return undefined;
			const options = { maxTokens: Math.min(answerLimit(maxAnswerTokens, run), outputAllowance(model, run)) };
			const draft = await piSummary(
				run,
				{ model, thinkingLevel },
				{ fileLists: false, masked: true, options, timeoutMs },
			);
			if (draft) record(run, { summary: "native" });
			return draft;
		});
	},
});
