import { definePlugin, textOf } from "../../src/index.ts";
import { answerOptions, cachedSummary, recordSelfCompact, watchRequests } from "../../src/kit/index.ts";

const NAME = "cache-shared";
/** A heading, or the line that names the messages to keep. */
const ASKED_FORM = /^(?:#{1,6} |\*\*)|<keep-user-messages>/m;

const HANDOVER = {
	name: "handover",
	task: "Pause the task. The older part of this conversation is about to be removed: write the handover from which you will carry on without it.",
	rules: [
		"Call no tool. Use these headings, and leave out any with nothing under it:",
		"## Objective\nWhat the user wants now, and how they will judge that it is done.",
		"## Constraints and corrections\nWhat the user required, forbade or corrected, as far as it still holds.",
		"## Done\nFinished work, which must not be redone, with the decisions behind it and their reasons.",
		"## Evidence\nWhat was run and what it showed: commands, test counts, exact errors. Mark what was changed but not checked.",
		"## Pending\nWhat is unfinished or blocked, how far it got, and any question that awaits the user.",
		"## Live jobs\nProcesses, terminals and subagents that are still running, with their ids.",
		"## Next actions (model's plan)\nIn order. Call a step approved only if the user approved it.",
		"",
		"Write in the language that the user writes in. State only what the conversation shows. Copy paths, commands, names and numbers exactly. Leave out secrets and lists of files.",
	],
};

/** Has the session's model write a handover as the next turn of its cached conversation, with every result whole. */
export default definePlugin({
	name: NAME,
	skippable: true,
	options: answerOptions,
	apply(hooks, { maxAnswerTokens, attemptTimeoutMs: timeoutMs }) {
		watchRequests(hooks);
		// A refusal, or a reply that goes on with the task, would take the place of the whole conversation.
		hooks.validate.tap((verdict) => {
			const { draft, response, problems } = verdict;
			if (draft.format !== HANDOVER.name || !response || ASKED_FORM.test(textOf(response))) return verdict;
			return { ...verdict, problems: [...problems, "the handover has none of its headings"] };
		});
		hooks.summarize.tap(async (_stretches, run) => {
			const outcome = await cachedSummary(run, { name: NAME, format: HANDOVER, maxAnswerTokens, timeoutMs });
			if (typeof outcome === "string") return recordSelfCompact(run, { whyNotCacheShared: outcome });
			const { draft, ...cache } = outcome;
			recordSelfCompact(run, { summary: NAME, ...cache });
			return draft;
		});
	},
});
