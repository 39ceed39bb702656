import { Type } from "typebox";
import { clip, definePlugin } from "../../src/index.ts";
import { refusesQuotedThinking, summarizerOf, withoutThinking } from "../../src/kit/index.ts";

/** Cuts readable reasoning to its start and its end, and leaves the newest messages more of it. A model that refuses it gets none. */
export default definePlugin({
	name: "thinking-excerpts",
	skippable: true,
	options: Type.Object({
		recentMessages: Type.Integer({ default: 14, minimum: 0, description: "How many messages count as the newest." }),
		recentChars: Type.Integer({ default: 2000, minimum: 0, description: "Kept at each end in the newest messages." }),
		olderChars: Type.Integer({ default: 1000, minimum: 0, description: "Kept at each end in older messages." }),
	}),
	apply(hooks, { recentMessages, recentChars, olderChars }) {
		hooks.excerpt.tap((items, run) => {
			if (refusesQuotedThinking(summarizerOf(run)?.model, run)) return withoutThinking(items);
			const { span } = run;
			const newest = span.messages.slice(Math.max(0, span.messages.length - recentMessages));
			const recent = new Set(newest.map(({ entryId }) => entryId));
			return items.map((item) => {
				const chars = recent.has(item.entryId) ? recentChars : olderChars;
				return item.kind === "thinking" ? { ...item, text: clip(item.text, chars, chars) } : item;
			});
		});
	},
});
