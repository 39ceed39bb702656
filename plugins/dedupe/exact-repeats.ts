import { hash } from "node:crypto";
import { definePlugin, type Item } from "../../src/index.ts";

/** A longer message says what it means by itself. */
const SHORT_REPLY_CHARS = 200;

/** The same "ok" from two calls, or "yes" to two questions, is two facts. So the key of either includes its cause. */
function keyOf({ kind, text, tool, customType, failed }: Item, lastSaid: string): string {
	const call = tool && kind !== "call" ? JSON.stringify(tool.arguments) : "";
	const cause = kind === "user" && text.length < SHORT_REPLY_CHARS ? lastSaid : call;
	const key = `${kind}\0${customType}\0${failed}\0${tool?.name}\0${cause}\0${text}`;
	// V8 hashes only the length of a very long string, which would make a Map of them quadratic.
	return key.length > 16_000 ? hash("sha1", key) : key;
}

/** Keeps the first copy of an item that was repeated exactly, with the number of copies and the time of the last. */
export default definePlugin({
	name: "exact-repeats",
	skippable: true,
	apply(hooks) {
		hooks.dedupe.tap((items, run) => {
			const firsts = new Map<string, Item>();
			let lastSaid = "";
			for (const item of items) {
				if (item.kind === "assistant") lastSaid = item.text;
				const key = keyOf(item, lastSaid);
				const first = firsts.get(key);
				const copies = (first?.repeats?.copies ?? 1) + 1;
				firsts.set(key, first ? { ...first, repeats: { copies, lastTimestamp: item.timestamp } } : item);
			}
			if (firsts.size < items.length) run.record({ collapsedRepeats: items.length - firsts.size });
			return [...firsts.values()];
		});
	},
});
