import { definePlugin, tail } from "pi-compaction-pipeline";
import { Type } from "typebox";

/** An `excerpt` stage that shows the summarizer only how each tool result ended. */
export default definePlugin({
	name: "last-lines",
	options: Type.Object({ lines: Type.Integer({ default: 20, minimum: 1 }) }),
	apply(hooks, { lines }) {
		const ending = (text: string): string => tail(text, 4000).trimEnd().split("\n").slice(-lines).join("\n");
		hooks.excerpt.tap((items) =>
			items.map((item) => (item.kind === "result" ? { ...item, text: ending(item.text) } : item)),
		);
	},
});
