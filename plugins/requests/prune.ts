import type { ExtensionAPI, ExtensionContext, SessionEntry } from "@earendil-works/pi-coding-agent";
import { Type } from "typebox";
import {
	conversationOf,
	defineEntry,
	definePlugin,
	estimatedTokens,
	findCut,
	type Host,
	splitAt,
} from "../../src/index.ts";
import { canRecall, clearedEntries, requestEdits, userSideItems } from "../../src/kit/index.ts";
import { cleared, type Stubs, stubsFor } from "./prune/stubs.ts";

const batchEntry = defineEntry<{ ids: string[] }>("pi-compaction-prune", 1, ({ ids }) => Array.isArray(ids));
/** On a small window, a batch of the usual size would never come. */
const BATCH_SHARE = 0.3;
const NEEDS_RECALL =
	"The prune plugin does nothing without the recall tool. Use the instant preset, or add builtin:recall.";

/** The session keeps everything. Each batch is an entry that lists the messages to clear from requests. */
function clearedIds(branch: readonly SessionEntry[]): Set<string> {
	return new Set(batchEntry.readAll(branch).flatMap(({ ids }) => ids));
}

function connect(pi: ExtensionAPI, host: Host, batchTokens: number): void {
	let stubs: Stubs | undefined;
	/** The size below which no batch can have gathered. */
	let nextLookAt = 0;
	const forget = (): void => {
		stubs = undefined;
		nextLookAt = 0;
	};
	const look = (ctx: ExtensionContext): Stubs => {
		const { tokens, limits } = host.moment(ctx);
		if (stubs && tokens < nextLookAt) return stubs;
		const context = ctx.sessionManager.buildSessionProjection().entries;
		const ids = clearedIds(ctx.sessionManager.getBranch());
		const run = host.run(ctx);
		const cut = findCut(context, limits.keepRecentTokens, run.session.tokensOf);
		const before = conversationOf(cut ? splitAt(context, cut).before : []);
		// An answer through a question tool is the user's word, not output.
		const spoken = new Set(userSideItems(before, run).map(({ entryId }) => entryId));
		const old = before.filter(({ entryId }) => !ids.has(entryId) && !spoken.has(entryId));
		const batch = stubsFor(old);
		const gains = old.map(({ message }) => estimatedTokens([message]) - estimatedTokens(cleared([message], batch)));
		const gain = gains.reduce((sum, one) => sum + one, 0) * run.session.tokenRatio;
		const wanted = Math.min(batchTokens, limits.window * BATCH_SHARE);
		// A draft has the unpruned messages in the cache, and will soon replace them.
		const isDue = gain >= wanted && !host.drafting(ctx).state;
		nextLookAt = isDue ? 0 : tokens + Math.max(0, (wanted - gain) / 2);
		const added = isDue ? old.filter((_entry, at) => (gains[at] ?? 0) > 0).map(({ entryId }) => entryId) : [];
		if (added.length > 0) batchEntry.append(pi, { ids: added });
		for (const id of added) ids.add(id);
		return stubsFor(conversationOf(context).filter(({ entryId }) => ids.has(entryId)));
	};

	pi.on("session_compact", forget);
	pi.on("session_tree", forget);
	host.shared(requestEdits).push((messages, ctx) => {
		if (!canRecall(pi)) {
			host.warnOnce(NEEDS_RECALL);
			return messages;
		}
		stubs = look(ctx);
		return cleared(messages, stubs);
	});
}

/** Clears old tool output and large arguments from requests, in rare batches, since each costs the prompt cache. */
export default definePlugin({
	name: "prune",
	options: Type.Object({
		batchTokens: Type.Integer({ default: 60_000, minimum: 1000, description: "What one batch must free at least." }),
	}),
	apply(hooks, { batchTokens }) {
		hooks.provide(clearedEntries, ({ session }) => clearedIds(session.branch));
		hooks.connect.tap((pi, host) => connect(pi, host, batchTokens));
	},
});
