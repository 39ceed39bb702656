import { DEFAULT_COMPACTION_SETTINGS } from "@earendil-works/pi-coding-agent";
import { Type } from "typebox";
import { definePlugin, findCut, piCompaction, splitAt } from "../../src/index.ts";
import { limitsOf } from "../../src/kit/index.ts";

/** Moves the cut later where the messages that Pi would keep leave a small window no room to work. */
export default definePlugin({
	name: "window-ceiling",
	options: Type.Object({
		share: Type.Number({
			default: 1,
			exclusiveMinimum: 0,
			maximum: 1,
			description: "The most of the window that stays, unless you have set Pi's keepRecentTokens.",
		}),
	}),
	apply(hooks, { share }) {
		hooks.collect.before((span, { session, settings }) => {
			const { isSmall, keepRecentTokens, window } = limitsOf(session, settings);
			const isUsersChoice = piCompaction(session).keepRecentTokens !== DEFAULT_COMPACTION_SETTINGS.keepRecentTokens;
			const most = Math.min(keepRecentTokens, isUsersChoice ? Infinity : window * share);
			const cut =
				(isSmall || most < keepRecentTokens) &&
				findCut(splitAt(session.context, span.firstKeptEntryId).kept, most, session.tokensOf);
			return cut ? { ...span, firstKeptEntryId: cut } : span;
		});
	},
});
