import { definePlugin, findCut, splitAt } from "../../src/index.ts";
import { smallWindow } from "../../src/kit/index.ts";

/** Moves the cut later where the messages that Pi would keep leave a small window no room to work. */
export default definePlugin({
	name: "window-ceiling",
	apply(hooks) {
		hooks.collect.before((span, { session }) => {
			const small = smallWindow(session);
			const cut = small && findCut(splitAt(session.context, span.firstKeptEntryId).kept, small.keepRecentTokens);
			return cut ? { ...span, firstKeptEntryId: cut } : span;
		});
	},
});
