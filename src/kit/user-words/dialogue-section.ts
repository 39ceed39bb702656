/** One carrier serves both plugins: with both listed, the replies stand among the user's messages. */
import type { Hooks } from "../../pipeline/hooks.ts";
import { carriedBudget, carryAll, carryLatest, WORDS_SECTION } from "./carried-words.ts";
import { carriesReplies, maskMessages } from "./dialogue.ts";

const TITLES = { "user-words": "The user's messages, verbatim", "short-replies": "The latest dialogue" };
/** The legend, and the two ends of the request under way. */
const LEAST_CHARS = 1000;

/** Declares the section of the user's messages, or that of the agent's latest replies. */
export function declareDialogue(hooks: Hooks, id: keyof typeof TITLES): void {
	const hasWords = id === WORDS_SECTION;
	if (!hasWords) hooks.provide(carriesReplies, () => true);
	// While nobody waits.
	hooks.summarize.after((_draft, run) => maskMessages(run));
	const declaration = { id, title: TITLES[id], rank: 20, needs: carriedBudget, least: hasWords ? LEAST_CHARS : 0 };
	hooks.section({ ...declaration, whole: true, carried: true, inBranchSummary: true }, async (run, room) => {
		// A text that no model wrote quotes the user itself.
		const isForWords = run.declared.some((other) => other.id === WORDS_SECTION) && run.draft.holds !== WORDS_SECTION;
		if (hasWords !== isForWords) return undefined;
		await maskMessages(run);
		return hasWords ? carryAll(run, room) : carryLatest(run, room);
	});
}
