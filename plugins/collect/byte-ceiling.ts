import { conversationOf, definePlugin, splitAt } from "../../src/index.ts";
import { byteLimitOf, messagesBytes } from "../../src/kit/index.ts";

/** Moves the cut later until the kept messages fit half of the byte limit. Pi chose it by tokens alone. */
export default definePlugin({
	name: "byte-ceiling",
	apply(hooks) {
		hooks.collect.before((span, run) => {
			const limit = byteLimitOf(run);
			if (limit === undefined || run.trigger.revises) return span;
			const kept = conversationOf(splitAt(run.session.context, span.firstKeptEntryId).kept);
			let bytes = 0;
			let cut: number | undefined;
			for (const [index, { message }] of [...kept.entries()].reverse()) {
				bytes += messagesBytes([message]);
				// The newest message that can be a cut is kept whatever its size.
				if (bytes > limit / 2 && cut !== undefined) break;
				if (message.role !== "toolResult") cut = index;
			}
			const first = cut ? kept[cut] : undefined;
			if (!first) return span;
			run.record({ byteCeilingMessages: cut });
			return { ...span, firstKeptEntryId: first.entryId };
		});
	},
});
