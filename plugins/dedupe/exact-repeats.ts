import { hash } from "node:crypto";
import { definePlugin, type Item } from "../../src/index.ts";

/** The same output from two different calls, such as "ok", is two facts, so a result's key includes its call. */
function keyOf({ kind, text, tool, customType, failed }: Item): string {
	const key = `${kind}\0${customType}\0${failed}\0${tool?.name}\0${tool && kind !== "call" ? JSON.stringify(tool.arguments) : ""}\0${text}`;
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
			for (const item of items) {
				const key = keyOf(item);
				const first = firsts.get(key);
				const copies = (first?.repeats?.copies ?? 1) + 1;
				firsts.set(key, first ? { ...first, repeats: { copies, lastTimestamp: item.timestamp } } : item);
			}
			if (firsts.size < items.length) run.record({ collapsedRepeats: items.length - firsts.size });
			return [...firsts.values()];
		});
	},
});
