import { definePlugin } from "../../src/index.ts";
import { isLoop, ownText, withoutComputedBlocks } from "../../src/kit/index.ts";

/** Accepts an answer only if the model stopped by itself, called no tool and did not loop. Echoed computed sections are dropped. */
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
			const own = ownText(draft);
			const text = withoutComputedBlocks(own);
			if (problems.length === 0 && !text) problems.push("the summary is empty");
			if (problems.length === 0 && isLoop(text)) problems.push("the answer repeats itself in a loop");
			return { ...verdict, problems, draft: { ...draft, text: text + draft.text.slice(own.length) } };
		});
	},
});
