import { definePlugin, oneLine, type Section } from "../../src/index.ts";
import { protectedFacts, requiredFacts } from "../../src/kit/index.ts";

const SECTION_ID = "retained-identifiers";

/** `10.0.0.12` does not keep `10.0.0.1`, nor does a longer URL keep a shorter one. */
function contains(text: string, fact: string): boolean {
	for (let at = text.indexOf(fact); at >= 0; at = text.indexOf(fact, at + 1)) {
		const after = text.slice(at + fact.length, at + fact.length + 2);
		if (!/^[./?#&=:-]?[0-9a-z]/i.test(after) && !/[0-9a-z]/i.test(text[at - 1] ?? "")) return true;
	}
	return false;
}

/** Appends the protected facts that an otherwise valid draft dropped, and carries all of them to the next checkpoint. */
export default definePlugin({
	name: "retained-identifiers",
	apply(hooks) {
		// After every other validator, including those that a config adds: only this one defect can be repaired.
		hooks.validate.after(async (verdict, run) => {
			const { draft, partial, problems } = verdict;
			if (problems.length > 0) return verdict;
			const dropped = (await requiredFacts(run, partial)).filter((fact) => !contains(draft.text, fact));
			const lines = dropped.map((fact) => `- ${oneLine(fact)}`);
			const { facts, budget } = await protectedFacts(run);
			if (!partial) {
				run.setState({ v: 1, data: facts });
				if (dropped.length > 0) run.record({ retainedIdentifiers: dropped.length });
				if (facts.leftOut > 0) lines.push(`(${facts.leftOut} more left out for lack of room)`);
			}
			const sections: Section[] = (draft.sections ?? []).filter(({ id }) => id !== SECTION_ID);
			if (lines.length > 0) {
				sections.push({ id: SECTION_ID, title: "Retained Identifiers", body: lines.join("\n"), budget: budget + 100 });
			}
			return { ...verdict, draft: { ...draft, sections } };
		});
	},
});
