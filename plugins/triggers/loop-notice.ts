import { hash } from "node:crypto";
import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import { definePlugin, historyOf, type Item, itemsOf, type SpanMessage } from "../../src/index.ts";
import { fieldsOf, isLookup } from "../../src/kit/index.ts";

/** Between compactions. One stretch of reading again is normal after a compaction. */
const LOOPING_STRETCHES = 2;
const REREAD_SHARE = 0.75;
/** Different calls can share a shorter result, such as "ok". */
const TELLING_CHARS = 500;
const NOTICE_TYPE = "pi-compaction-loop";
const FOR_AGENT =
	"This is an automatic notice, not from the user. The conversation was compacted several times while your calls only " +
	"returned what they had returned before. It does not all fit the context together. " +
	"Stop rereading: act on what you know, read only the lines that you need, or tell the user what is in the way.";
const FOR_USER =
	"The agent seems to be in a loop: its calls have only returned the same results between the last compactions. It has been told so. " +
	"If it goes on, stop it and narrow the task, or choose a model with a larger window.";

function resultKey({ text, tool, details }: Item, { message }: SpanMessage): string {
	const images = message.role === "toolResult" ? message.content.filter(({ type }) => type === "image") : [];
	// Pi names a new file each time that it cuts a command's output.
	const output = text.replace(String(fieldsOf(details).fullOutputPath), "");
	return hash("sha1", JSON.stringify([output, images, text.length < TELLING_CHARS && tool]));
}

/** How many of the latest stretches between compactions had no word of the user, and no new result but a few lookups. */
function loopLength(branch: readonly SessionEntry[]): number {
	const compactions = branch.flatMap(({ type }, at) => (type === "compaction" ? at : []));
	// The usual case, which spares the waiting agent a hash of every result.
	const latest = branch.slice(compactions.at(-LOOPING_STRETCHES - 1), compactions.at(-1));
	if (latest.some((entry) => entry.type === "message" && entry.message.role === "user")) return 0;
	const [first, ...ends] = [0, ...compactions].slice(-LOOPING_STRETCHES - 4);
	const seen = new Set<string>();
	let length = 0;
	for (const [index, end] of ends.entries()) {
		const history = historyOf({ branch: branch.slice(ends[index - 1] ?? first, end) });
		const messages = new Map(history.map((message) => [message.entryId, message]));
		const items = itemsOf(history);
		const results = items.filter(({ kind }) => kind === "result");
		const keys = results.map((result) => resultKey(result, messages.get(result.entryId) as SpanMessage));
		const fresh = results.filter((_result, at) => !seen.has(keys[at] ?? ""));
		const isIdle = results.length > 0 && fresh.every(isLookup) && !items.some(({ kind }) => kind === "user");
		length = isIdle && fresh.length <= results.length * (1 - REREAD_SHARE) ? length + 1 : 0;
		for (const key of keys) seen.add(key);
	}
	return length;
}

/** Tells the agent and the user when compactions follow each other while the agent's calls bring nothing new. */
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
