import { isContextOverflow } from "@earendil-works/pi-ai";
import { Type } from "typebox";
import { definePlugin, historyOf, type Run, type SessionView, type Span, shortLine } from "../../src/index.ts";
import { baseOf, extractiveDraft, isNearlyFull, writtenText } from "../../src/kit/index.ts";

const STAND_IN = "extractive-fallback";

function wasRefusedAsTooLarge({ branch }: SessionView): boolean {
	const last = branch.findLast(
		(entry) => entry.type === "compaction" || (entry.type === "message" && entry.message.role === "assistant"),
	);
	return last?.type === "message" && last.message.role === "assistant" && isContextOverflow(last.message);
}

function isStranded({ trigger, session, failures }: Run): boolean {
	// Where no summarizer applied, as in `native` without an override, Pi's own has yet to try.
	if (session.model && failures.length === 0) return false;
	if (trigger.revises || trigger.handsOff) return false;
	// Nobody waits for a background draft, and the models get another try when someone does.
	if (trigger.reason === "background" || trigger.reason === "branch") return false;
	if (trigger.reason === "overflow" || wasRefusedAsTooLarge(session)) return true;
	return isNearlyFull(session.tokens, session.model?.contextWindow ?? 0);
}

/** Puts back into the span what the stand-ins replaced. */
function reachBack(span: Span, session: SessionView, maxCatchUp: number): Span {
	const [latest, base] = [baseOf(session.branch), baseOf(session.branch, maxCatchUp)];
	if (!latest || latest === base) return span;
	const start = session.branch.findIndex(({ id }) => id === base?.firstKeptEntryId || id === base?.id);
	const uncovered = new Set(session.branch.slice(Math.max(0, start)).map(({ id }) => id));
	const earlier = historyOf(session, latest.firstKeptEntryId).filter(({ entryId }) => uncovered.has(entryId));
	return { ...span, messages: [...earlier, ...span.messages], previous: base && writtenText(base) };
}

/**
 * When no model wrote a summary and the context cannot go on, an extractive checkpoint stands in. The next compaction
 * that reaches a model summarizes that part again from the original messages. List it after the other summarizers.
 */
export default definePlugin({
	name: "never-stranded",
	skippable: true,
	options: Type.Object({
		maxCatchUp: Type.Integer({
			default: 5,
			minimum: 0,
			description: "The most extractive checkpoints in a row whose messages are summarized again.",
		}),
	}),
	apply(hooks, { maxCatchUp }) {
		hooks.collect.tap((span, { session }) => reachBack(span, session, maxCatchUp));
		hooks.summarize.tap(async (stretches, run) => {
			if (!isStranded(run)) return undefined;
			return extractiveDraft(stretches, run, baseOf(run.session.branch, maxCatchUp), STAND_IN);
		});
		hooks.commit.after((_checkpoint, { draft, failures, warn }) => {
			if (draft.source !== STAND_IN) return;
			const cause = shortLine(failures.at(-1)?.message ?? "no model is available", 300);
			warn(
				`The context was full and no model could summarize it (${cause}), so this checkpoint is extractive. ` +
					"The next compaction that reaches a model summarizes this part properly.",
			);
		});
	},
});
