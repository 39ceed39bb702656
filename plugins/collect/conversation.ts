import { conversationOf, definePlugin, splitAt } from "../../src/index.ts";

/** Takes everything before the cut from Pi's projection, so split turns and context edits need no special care. */
export default definePlugin({
	name: "conversation",
	skippable: true,
	apply(hooks) {
		hooks.collect.tap((span, { session }) => ({
			...span,
			messages: conversationOf(splitAt(session.context, span.firstKeptEntryId).before),
		}));
	},
});
