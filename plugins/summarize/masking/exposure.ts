/** Which text of a session a provider has, and where else a secret can have been introduced. */
import type { Api, Model } from "@earendil-works/pi-ai";
import { sessionEntryToContextMessages } from "@earendil-works/pi-coding-agent";
import { historyOf, type Item, itemsOf, type Run, type SpanMessage } from "../../../src/index.ts";
import { entriesKnownTo } from "../../../src/kit/index.ts";

interface Exposure {
	/** The ids of the conversation's messages and checkpoints that the provider has. */
	known(): ReadonlySet<string>;
	/** It has all that this run could quote. */
	readonly isWhole: boolean;
	items(): Item[];
}

export function exposureOf(model: Model<Api>, run: Run): Exposure {
	const { session } = run;
	const ids = entriesKnownTo(model, run);
	const { branch } = session.actual ?? session;
	const messages = (): SpanMessage[] => historyOf({ branch }).filter(({ entryId }) => ids.has(entryId));
	const checkpoints = branch.flatMap((entry) => (entry.type === "compaction" && ids.has(entry.id) ? entry : []));
	const first = session.context[0]?.sourceEntry;
	return {
		known: () => new Set([...messages().map(({ entryId }) => entryId), ...checkpoints.map(({ id }) => id)]),
		isWhole:
			historyOf(session).every(({ entryId }) => ids.has(entryId)) &&
			(first?.type !== "compaction" || ids.has(first.id)),
		items: () => [...itemsOf(messages()), ...checkpoints.map(({ id, summary }) => summaryItem(id, summary))],
	};
}

function summaryItem(entryId: string, text: string): Item {
	return { entryId, kind: "notice", text, timestamp: 0 };
}

/** Beyond the `skipped` entries: edited messages as they were, `!!` commands, and branches that a summary stands for. */
export function otherItems({ session }: Run, skipped: ReadonlySet<string>): Item[] {
	const { branch } = session.actual ?? session;
	const edited = new Set(branch.flatMap((entry) => (entry.type === "context_edit" ? entry.targetId : [])));
	const all = (branch.some(({ type }) => type === "branch_summary") && session.actual?.entries) || branch;
	const entries = all.filter(({ id }) => !skipped.has(id) || edited.has(id));
	const stored = entries.flatMap((entry) =>
		sessionEntryToContextMessages(entry).map((message) => ({ entryId: entry.id, message })),
	);
	const replaced = historyOf({ branch }).filter(({ entryId }) => edited.has(entryId));
	const first = session.context[0]?.sourceEntry;
	return [
		...itemsOf([...stored, ...replaced]),
		...(first?.type === "compaction" ? [summaryItem(first.id, first.summary)] : []),
	];
}
