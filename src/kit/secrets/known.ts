import type { Api, Model } from "@earendil-works/pi-ai";
import type { Run } from "../../pipeline/run.ts";
import { brokeOff } from "../../session/messages.ts";
import { isVirtual } from "../../session/view.ts";

/** The ids of the entries that the model's provider has answered, or that the agent's next request gives it anyway. */
export function entriesKnownTo(model: Model<Api>, { session, trigger }: Pick<Run, "session" | "trigger">): Set<string> {
	const known = new Set<string>();
	if (isVirtual(model)) return known;
	const { branch, context } = session.actual ?? session;
	let unanswered: string[] = [];
	for (const [at, entry] of branch.entries()) {
		if (entry.type === "compaction") {
			let cut = at;
			while (cut >= 0 && branch[cut]?.id !== entry.firstKeptEntryId) cut--;
			unanswered = branch.slice(cut < 0 ? at : cut, at).flatMap(({ type, id }) => (type === "compaction" ? [] : id));
		}
		unanswered.push(entry.id);
		if (entry.type !== "message" || entry.message.role !== "assistant") continue;
		// A request that failed may never have left the machine.
		if (entry.message.provider !== model.provider || brokeOff(entry.message)) continue;
		for (const id of unanswered) known.add(id);
		unanswered = [];
	}
	const sendsContext = model.provider === session.model?.provider && trigger.reason !== "branch";
	if (sendsContext) for (const { sourceEntry } of context) known.add(sourceEntry.id);
	return known;
}
