/** An identifier that the user took out, with `edit` or with a context edit of their message, is protected no longer. */
import type { Run } from "../../pipeline/run.ts";
import { correctionsOf } from "../../session/checkpoints.ts";
import { historyOf, textOf } from "../../session/messages.ts";

/** `10.0.0.12` does not keep `10.0.0.1`, nor does a longer URL keep a shorter one. */
export function containsFact(text: string, fact: string): boolean {
	for (let at = text.indexOf(fact); at >= 0; at = text.indexOf(fact, at + 1)) {
		const after = text.slice(at + fact.length, at + fact.length + 2);
		if (!/^[./?#&=:-]?[0-9a-z]/i.test(after) && !/[0-9a-z]/i.test(text[at - 1] ?? "")) return true;
	}
	return false;
}

/** Tells whether a fact was removed. One that the user has given again since is not. */
export function removedFacts({ session: { branch } }: Run): (fact: string) => boolean {
	const edited = new Set(branch.flatMap((entry) => (entry.type === "context_edit" ? entry.targetId : [])));
	const contextEdits = branch.flatMap((entry) =>
		edited.has(entry.id) && entry.type === "message" && entry.message.role === "user"
			? { was: textOf(entry.message), now: "", at: 0 }
			: [],
	);
	const removals = [...correctionsOf(branch), ...contextEdits].map(({ was, now, at }) => {
		const later = historyOf({ branch: branch.slice(at) }).filter(({ message }) => message.role === "user");
		return { was, stays: [now, ...later.map(({ message }) => textOf(message))].join("\n") };
	});
	return (fact) => removals.some(({ was, stays }) => containsFact(was, fact) && !containsFact(stays, fact));
}
