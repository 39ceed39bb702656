import { modelsAreEqual } from "@earendil-works/pi-ai";
import { Type } from "typebox";
import { definePlugin, type Run } from "../../src/index.ts";
import { attemptTimeoutOption, cachedSummary, rulesFor, summarizerOf, watchRequests } from "../../src/kit/index.ts";

function whyNot(run: Run): string | undefined {
	const target = summarizerOf(run);
	if (!target || !modelsAreEqual(target.model, run.session.model)) return "the summarizer is not the session's model";
	const keepsCache = run.settings.thinkingLevel === "inherit" || rulesFor(target.model, run).levelKeepsCache;
	return keepsCache ? undefined : "thinkingLevel is not inherit";
}

/** Asks for the checkpoint as the next turn of the live conversation, which the provider still has in its cache. */
export default definePlugin({
	name: "cached-conversation",
	skippable: true,
	options: Type.Object({ attemptTimeoutMs: attemptTimeoutOption }),
	apply(hooks, { attemptTimeoutMs: timeoutMs }) {
		watchRequests(hooks);
		hooks.summarize.tap(async (_stretches, run) => {
			const thinkingLevel = run.settings.thinkingLevel === "inherit" ? undefined : summarizerOf(run)?.thinkingLevel;
			const request = { name: "cached conversation", yieldsToChanges: true, thinkingLevel, timeoutMs };
			const outcome = whyNot(run) ?? (await cachedSummary(run, request));
			if (typeof outcome === "string") return run.record({ cachedRequest: { used: false, reason: outcome } });
			const { draft, ...cache } = outcome;
			run.record({ cachedRequest: { used: true, ...cache } });
			return draft;
		});
	},
});
