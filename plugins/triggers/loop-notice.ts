import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import { definePlugin, historyOf, type Item, itemsOf } from "../../src/index.ts";
import { isLookup, pathOf } from "../../src/kit/index.ts";

/** Between compactions. One stretch of reading again is normal after a compaction. */
const LOOPING_STRETCHES = 2;
const REREAD_SHARE = 0.75;
const NOTICE_TYPE = "pi-compaction-loop";
const FOR_AGENT =
	"The conversation was compacted several times while you only read the same files again. They do not fit the context together. " +
	"Stop rereading: act on what you know, read only the lines that you need, or tell the user what is in the way.";
const FOR_USER =
	"The agent seems to be in a loop: it has only reread the same files between the last compactions. It has been told so. " +
	"If it goes on, stop it and narrow the task, or choose a model with a larger window.";

function readKey(call: Item): string {
	return JSON.stringify([call.tool?.name, pathOf(call), call.tool?.arguments.offset, call.tool?.arguments.pattern]);
}

/** How many of the latest stretches between compactions had no word of the user, and no call but lookups made before. */
function loopLength(branch: readonly SessionEntry[]): number {
	const compactions = branch.flatMap(({ type }, at) => (type === "compaction" ? at : []));
	const [first, ...ends] = [0, ...compactions].slice(-LOOPING_STRETCHES - 4);
	const seen = new Set<string>();
	let length = 0;
	for (const [index, end] of ends.entries()) {
		const items = itemsOf(historyOf({ branch: branch.slice(ends[index - 1] ?? first, end) }));
		const calls = items.filter(({ kind }) => kind === "call");
		const again = calls.filter((call) => seen.has(readKey(call))).length;
		const isReading = calls.length > 0 && calls.every(isLookup) && !items.some(({ kind }) => kind === "user");
		length = isReading && again >= calls.length * REREAD_SHARE ? length + 1 : 0;
		for (const call of calls) seen.add(readKey(call));
	}
	return length;
}

/** Tells the agent and the user when compactions follow each other while the agent only rereads the same files. */
export default definePlugin({
	name: "loop-notice",
	apply(hooks) {
		hooks.connect.tap((pi, host) => {
			pi.on("session_compact", (_event, ctx) => {
				const length = loopLength(ctx.sessionManager.getBranch());
				if (length < LOOPING_STRETCHES) return;
				pi.sendMessage({ customType: NOTICE_TYPE, content: FOR_AGENT, display: false }, { triggerTurn: false });
				if (length === LOOPING_STRETCHES) host.notify(ctx, FOR_USER, "warning");
			});
		});
	},
});
