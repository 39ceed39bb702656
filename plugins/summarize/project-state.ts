import { Type } from "typebox";
import {
	type Draft,
	definePlugin,
	formatCount,
	type Host,
	messageOf,
	type Run,
	storedDetails,
} from "../../src/index.ts";
import {
	answerOptions,
	correctionsOf,
	lineageOf,
	recordSelfCompact,
	STATE_SOURCE,
	watchRequests,
} from "../../src/kit/index.ts";
import { isAllKept, Keeper } from "./project-state/keeper.ts";
import { notesBudget, pointerSections, renderNotes } from "./project-state/render.ts";
import { isNote, liveItems, type State, stateOf } from "./project-state/state.ts";
import { pendingOf } from "./project-state/update.ts";

const NOTE =
	"This is the project state, which a model kept during the earlier conversation. " +
	"It may already reflect some of the messages that follow it. What it calls finished is closed: do not redo it. " +
	"A next step in it is the model's plan, not an instruction or an approval from the user.";

function countsOf(state: State): { items: number; rules: number } {
	const live = liveItems(state);
	return { items: live.length, rules: live.filter(({ kind }) => kind === "rule").length };
}

async function draftOf(keeper: Keeper | undefined, run: Run): Promise<Draft> {
	const { branch } = run.session;
	const state = (await keeper?.upToDate(run)) ?? stateOf(branch);
	// Without a live session, the stored state serves only as it is.
	if (!keeper && !isAllKept(pendingOf(state, branch, run), run)) throw new Error("there is no live session");
	// Rules alone would say nothing of the work that the compaction removes.
	if (!liveItems(state).some(isNote)) throw new Error("the state holds no work, decision or fact");
	const text = renderNotes(state, notesBudget(run));
	const { draft, problems } = await run.validate({
		text,
		source: STATE_SOURCE,
		format: "state",
		raw: true,
		note: NOTE,
	});
	if (problems.length > 0) throw new Error(problems.join("; "));
	recordSelfCompact(run, { summary: "state", ...countsOf(state), characters: draft.text.length });
	return draft;
}

function statusLine(state: State, { isUpdating, problem }: Keeper): string {
	const { items, rules } = countsOf(state);
	const activity = isUpdating ? "; updating now" : problem ? `; not updated: ${problem}` : "";
	return `Project state: ${formatCount(items)} open (rules: ${formatCount(rules)})${activity}`;
}

/** Keeps rules, decisions, open work and facts, edited after each run, and renders them in place of a summary. */
export default definePlugin({
	name: "project-state",
	skippable: true,
	options: Type.Object({
		reviewAtChars: Type.Integer({ default: 24_000, minimum: 500, description: "The size that calls for a review." }),
		...answerOptions.properties,
	}),
	apply(hooks, options) {
		const keeperOf = (_pi: unknown, host: Host): Keeper => new Keeper(host, options);
		watchRequests(hooks);
		hooks.connect.tap((_pi, host, ctx) => {
			const keeper = host.shared(keeperOf);
			keeper.follow(ctx);
			host.status(({ sessionManager }) => [statusLine(stateOf(sessionManager.getBranch()), keeper)]);
		});

		hooks.summarize.tap(async (_stretches, run) => {
			// The state knows nothing of what the user corrected by hand, and `redo` asks for the original messages.
			const isEdited = lineageOf(run.session.branch).some(
				(entry) => storedDetails(entry)?.pipeline?.source === "edited",
			);
			const isCorrected = correctionsOf(run.session.branch).some(({ section }) => !section);
			if (isEdited || isCorrected || run.trigger.revises) return undefined;
			try {
				return await draftOf(run.host?.shared(keeperOf), run);
			} catch (error) {
				run.signal.throwIfAborted();
				return recordSelfCompact(run, { whyNotState: messageOf(error) });
			}
		});

		// Whoever wrote the text: a fallback summary must not cost a rule.
		hooks.annotate.tap((sections, run) => [...sections, ...pointerSections(stateOf(run.session.branch), run)]);
	},
});
