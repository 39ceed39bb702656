/** Whether the provider still has the session's last request in its cache. */
import type { Api, Model } from "@earendil-works/pi-ai";
import type { Run } from "../../pipeline/run.ts";
import { asksForLongCache } from "../../providers/request-body.ts";
import { type ProviderRules, rulesFor } from "../../providers/rules.ts";
import { changeSince, type SessionView } from "../../session/view.ts";
import type { SentRequest } from "./warm-request.ts";

/** OpenAI's "24h" is an upper bound, not a promise, so it counts as an hour too. */
const USUAL_SECONDS = { short: 300, long: 3600 };

/** As Pi's cache warming reckons it, but by the retention that was really sent, which an extension may have set. */
function lifetimeSeconds({ body }: SentRequest, model: Model<Api>, { cacheSeconds: known }: ProviderRules): number {
	const retention = asksForLongCache(body) ? "long" : "short";
	return (
		model.promptCache?.[retention] ??
		(retention === "long" ? Math.max(known ?? 0, USUAL_SECONDS.long) : (known ?? USUAL_SECONDS.short))
	);
}

/** Each time that Pi warms the cache, its lifetime starts again. */
function lastUsedAt({ sentAt, reply }: SentRequest, { branch }: SessionView): number {
	const warmed = branch.findLast(
		(entry) => entry.type === "usage" && entry.kind === "cache_warm" && entry.provider === reply.provider,
	);
	return Math.max(sentAt, warmed ? Date.parse(warmed.timestamp) : 0);
}

/** Nothing if `model`, the session's, can read `last` from its cache. */
export function whyCold(last: SentRequest, model: Model<Api>, run: Run): string | undefined {
	const { session, trigger } = run;
	const { reply } = last;
	if (trigger.revises) return "the messages to summarize are no longer in the context";
	if (trigger.reason === "overflow") return "the context overflowed";
	if (reply.provider !== model.provider || reply.model !== model.id) return "the last request went to another model";
	const rules = rulesFor(model, run);
	if (last.thinkingLevel !== session.thinkingLevel && !rules.levelKeepsCache) {
		return "the thinking level changed since the last request";
	}
	const seconds = lifetimeSeconds(last, model, rules);
	if (Date.now() - lastUsedAt(last, session) >= seconds * 1000) {
		const minutes = seconds === USUAL_SECONDS.short ? "five" : Number((seconds / 60).toFixed(1));
		return `the cache was last used more than ${minutes} minutes ago`;
	}
	const change = changeSince(last.mark, session);
	return change && `${change} since the last request`;
}
