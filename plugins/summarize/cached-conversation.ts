import { modelsAreEqual } from "@earendil-works/pi-ai";
import { Type } from "typebox";
import { definePlugin, type Run } from "../../src/index.ts";
import { attemptTimeoutOption, cachedSummary, summarizerOf, watchRequests } from "../../src/kit/index.ts";

function whyNot(run: Run): string | undefined {
	if (!modelsAreEqual(summarizerOf(run)?.model, run.session.model)) return "the summarizer is not the session's model";
	return run.settings.thinkingLevel === "inherit" ? undefined : "thinkingLevel is not inherit";
}

/** Asks for the checkpoint as the next turn of the live conversation, which the provider still has in its cache. */
export default definePlugin({
	name: "cached-conversation",
	skippable: true,
	options: Type.Object({ attemptTimeoutMs: attemptTimeoutOption }),
	apply(hooks, { attemptTimeoutMs: timeoutMs }) {
		watchRequests(hooks);
		hooks.summarize.tap(async (_stretches, run) => {
			const outcome =
				whyNot(run) ?? (await cachedSummary(run, { name: "cached conversation", yieldsToChanges: true, timeoutMs }));
			if (typeof outcome === "string") return run.record({ cachedRequest: { used: false, reason: outcome } });
			const { draft, ...cache } = outcome;
			run.record({ cachedRequest: { used: true, ...cache } });
			return draft;
		});
	},
});
