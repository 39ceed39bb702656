import { definePlugin, findCut, splitAt } from "../../src/index.ts";
import { limitsOf } from "../../src/kit/index.ts";

/** Moves the cut later where the messages that Pi would keep leave a small window no room to work. */
export default definePlugin({
	name: "window-ceiling",
	apply(hooks) {
		hooks.collect.before((span, { session, settings }) => {
			const { isSmall, keepRecentTokens } = limitsOf(session, settings);
			const cut = isSmall && findCut(splitAt(session.context, span.firstKeptEntryId).kept, keepRecentTokens);
			return cut ? { ...span, firstKeptEntryId: cut } : span;
		});
	},
});
