import { definePlugin, oneLine, type Section } from "../../src/index.ts";
import { carriedFacts, containsFact, ownText, protectedFacts, requiredFacts } from "../../src/kit/index.ts";

const SECTION_ID = "retained-identifiers";

/** Appends the protected facts that an otherwise valid draft dropped, and carries all of them to the next checkpoint. */
export default definePlugin({
	name: "retained-identifiers",
	apply(hooks) {
		hooks.provide(carriedFacts, ({ state }) => state);
		// After every other validator, including those that a config adds: only this one defect can be repaired.
		hooks.validate.after(async (verdict, run) => {
			const { draft, partial, problems } = verdict;
			if (problems.length > 0) return verdict;
			const text = ownText(draft);
			const dropped = (await requiredFacts(run, partial)).filter((fact) => !containsFact(text, fact));
			const lines = dropped.map((fact) => `- ${oneLine(fact)}`);
			const { facts, budget } = await protectedFacts(run);
			if (!partial) {
				run.setState({ v: 1, data: { ...facts, upTo: run.span.firstKeptEntryId } });
				if (dropped.length > 0) run.record({ retainedIdentifiers: dropped.length });
				if (facts.leftOut > 0) lines.push(`(${facts.leftOut} more left out for lack of room)`);
			}
			const sections: Section[] = (draft.sections ?? []).filter(({ id }) => id !== SECTION_ID);
			if (lines.length > 0) {
				sections.push({
					id: SECTION_ID,
					title: "Retained Identifiers",
					body: lines.join("\n"),
					budget: budget + 100,
					passages: [],
				});
			}
			return { ...verdict, draft: { ...draft, sections } };
		});
	},
});
