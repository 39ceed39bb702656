import { definePlugin } from "../../src/index.ts";
import { withoutComputedBlocks } from "../shared/written-text.ts";

/** Accepts an answer only if the model stopped by itself and called no tool. Echoed computed sections are dropped. */
export default definePlugin({
	name: "finished-answer",
	apply(hooks) {
		hooks.validate.tap((verdict) => {
			const { response, draft } = verdict;
			if (!response) return verdict;
			const problems = [...verdict.problems];
			if (response.content.some((block) => block.type === "toolCall")) problems.push("the model called a tool");
			else if (response.stopReason === "length") problems.push("the answer was cut off at the output limit");
			else if (response.stopReason !== "stop") problems.push(`the model stopped with "${response.stopReason}"`);
			return { ...verdict, problems, draft: { ...draft, text: withoutComputedBlocks(draft.text) } };
		});
	},
});
